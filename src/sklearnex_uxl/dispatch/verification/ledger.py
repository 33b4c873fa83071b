"""What the checks found. It is printed at exit, and a real difference fails the program."""

from __future__ import annotations

import atexit
import json
import math
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import Any

from sklearnex_uxl.dispatch import profile
from sklearnex_uxl.dispatch.columns import table
from sklearnex_uxl.dispatch.loading import logger

VERDICTS = DIFFERENT, UNCHECKED, DOCUMENTED, ROUNDING, EQUAL = (
    *("DIFFERENT", "not checked", "as documented", "within rounding", "equal"),
)
_SPOOL = "_SKLEARNEX_UXL_CHECKS"
_HEADINGS = ("estimator", "method", "backend", "calls", "seconds", "stock's", "result", "by", "in")


@dataclass(frozen=True, slots=True)
class Check:
    """`gap` is the largest, as a share. `where` names its place, or says why there was no check."""

    estimator: str
    method: str
    backend: str
    seconds: float
    stock_seconds: float
    verdict: str
    gap: float | None = 0.0  # ``None`` for another type or shape
    where: str = ""
    calls: int = 1

    def cells(self) -> list[str]:
        times = f"{self.seconds:.3f}", "" if self.verdict == UNCHECKED else f"{self.stock_seconds:.3f}"
        gap = "type or shape" if self.gap is None else f"{self.gap:.1e}" if self.gap else ""
        return [
            self.estimator,
            self.method,
            self.backend,
            str(self.calls),
            *times,
            self.verdict,
            gap,
            self.where,
        ]


_totals: dict[tuple[str, ...], Check] = {}
_owners: set[int] = set()  # the processes that will print it


class _FailingStream:
    """Python exits with status 120 if it cannot flush a stream. No other way lets it shut down in full."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def flush(self) -> None:
        self._stream.flush()
        if sys._getframe().f_back is None:  # the interpreter itself is calling
            raise OSError("a result differs from stock's")


def as_text() -> str:
    rows = sorted(_totals.values(), key=lambda each: (VERDICTS.index(each.verdict), -each.stock_seconds))
    if not rows:
        return "No call was accelerated, so there was nothing to verify."
    counts = {verdict: sum(each.calls for each in rows if each.verdict == verdict) for verdict in VERDICTS}
    summary = ", ".join(f"{count} {verdict}" for verdict, count in reversed(counts.items()) if count)
    lines = table([_HEADINGS, *(each.cells() for each in rows)], _HEADINGS[3:6])
    return "\n".join([*lines, f"Distinct accelerated calls, beside stock: {summary}."])


def _add(check: Check) -> None:
    key = check.estimator, check.method, check.backend, check.verdict
    if (before := _totals.get(key)) is not None:
        worst = max(before, check, key=lambda each: math.inf if each.gap is None else each.gap)
        sums = {
            name: getattr(before, name) + getattr(check, name)
            for name in ("seconds", "stock_seconds", "calls")
        }
        check = replace(worst, **sums)
    elif check.verdict == DIFFERENT:
        logger.warning(
            "sklearnex-uxl: %s.%s differs from stock in %s", check.estimator, check.method, check.where
        )
    _totals[key] = check


def _show(process: int, spool: Path) -> None:
    if os.getpid() != process:
        return
    with suppress(FileNotFoundError):
        for line in spool.read_text("utf-8").splitlines():
            _add(Check(*json.loads(line)))
        spool.unlink()
    print(as_text(), file=sys.__stderr__)
    if any(each.verdict == DIFFERENT for each in _totals.values()):
        sys.stderr = _FailingStream(sys.__stderr__)


def show_at_exit() -> None:
    """From now on, the processes that this one starts write their checks to a file of its own."""
    if os.getpid() not in _owners:
        _totals.clear()
        _owners.add(os.getpid())
        descriptor, os.environ[_SPOOL] = tempfile.mkstemp(prefix="sklearnex-uxl-checks-")
        os.close(descriptor)
        atexit.register(_show, os.getpid(), Path(os.environ[_SPOOL]))


def enter(check: Check, reports: Sequence[profile.Recording]) -> None:
    """A program that has opened a profile of its own reads the checks there, and decides for itself."""
    with profile.LOCK:
        for report in reports:
            report.checks.append(check)
            del report.checks[: -profile.MOST_CALLS]
        if not all(profile.OPEN.get(report, True) for report in reports):
            return
        if os.getpid() not in _owners and os.path.exists(spool := os.environ.get(_SPOOL, "")):
            with open(spool, "a", encoding="utf-8") as file:
                file.write(json.dumps(astuple(check)) + "\n")
        else:
            show_at_exit()
            _add(check)
