"""The record of what ran where."""

from __future__ import annotations

import json
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from html import escape
from typing import Any

# These two bound a report's memory, at a few megabytes.
MOST_CALLS = 10_000
MOST_ROWS = 1_000

_HEADINGS = ("estimator", "method", "backend", "device", "calls", "seconds", "reason")
_NUMERIC = ("calls", "seconds")
_OTHERS = "(others)"
_STOCK = "sklearn"

_lock = threading.RLock()
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@dataclass(frozen=True, slots=True)
class Record:
    """One intercepted call. `reason` says why stock ran, or why the call left a SYCL device for the host."""

    estimator: str
    method: str
    backend: str
    device: str
    seconds: float
    reason: str | None

    def __str__(self) -> str:
        where = "stock" if self.backend == _STOCK else f"{self.backend} ({self.device})"
        return f"{self.estimator}.{self.method}: {where}{f', because {self.reason}' if self.reason else ''}"


# A row of totals: a record without its seconds.
_Row = tuple[str, str, str, str, str | None]


class Report:
    """What a :func:`profile` block ran. It prints as a table of totals, the costliest fallback first.

    Attributes
    ----------
    calls : list of records
        The latest 10,000 calls, in the order in which they ended. The totals count every call.
    """

    def __init__(self) -> None:
        self.calls: list[Record] = []
        self._sums: dict[_Row, tuple[int, float]] = {}

    def _count(self, row: _Row, calls: int, seconds: float) -> None:
        if row not in self._sums and len(self._sums) >= MOST_ROWS:
            row = _OTHERS, _OTHERS, row[2], row[3], row[4] and _OTHERS
        calls_before, seconds_before = self._sums.get(row, (0, 0.0))
        self._sums[row] = calls_before + calls, seconds_before + seconds

    def _add(self, call: Record) -> None:
        with _lock:
            self._count(
                (call.estimator, call.method, call.backend, call.device, call.reason), 1, call.seconds
            )
            self.calls.append(call)
            del self.calls[:-MOST_CALLS]

    def _absorb(self, other: Report) -> None:
        with _lock:
            for row, sums in other._sums.items():
                self._count(row, *sums)
            self.calls += other.calls
            del self.calls[:-MOST_CALLS]

    def _totals(self) -> list[dict[str, Any]]:
        with _lock:
            rows = [(*row[:4], *sums, row[4]) for row, sums in self._sums.items()]
        totals: list[dict[str, Any]] = [dict(zip(_HEADINGS, row, strict=True)) for row in rows]
        return sorted(totals, key=lambda total: (total["reason"] is None, -total["seconds"]))

    def _table(self) -> tuple[str, list[list[str]]]:
        """A line of summary, and the text of each row's cells."""
        totals = self._totals()
        if not totals:
            return "No call was intercepted.", []
        every = sum(total["calls"] for total in totals)
        taken = sum(total["calls"] for total in totals if total["backend"] != _STOCK)
        texts = [{**row, "seconds": f"{row['seconds']:.3f}", "reason": row["reason"] or ""} for row in totals]
        cells = [[" ".join(str(value).split()) for value in text.values()] for text in texts]
        return f"Accelerated {taken} of {every} intercepted {'call' if every == 1 else 'calls'}.", cells

    def to_json(self) -> str:
        """Return a JSON object of the table's rows, as ``totals``, and of ``calls``."""
        with _lock:
            totals, calls = self._totals(), list(self.calls)
        return json.dumps({"totals": totals, "calls": [asdict(call) for call in calls]})

    def __repr__(self) -> str:
        summary, rows = self._table()
        table = [list(_HEADINGS), *rows] if rows else []
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]

        def line(cells: Sequence[str]) -> str:
            columns = zip(cells, _HEADINGS, widths, strict=True)
            return "  ".join(
                cell.rjust(width) if heading in _NUMERIC else cell.ljust(width)
                for cell, heading, width in columns
            ).rstrip()

        return "\n".join([*map(line, table), summary])

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            sides = ["right" if heading in _NUMERIC else "left" for heading in _HEADINGS]
            columns = zip(cells, sides, strict=True)
            inner = "".join(
                f'<{tag} style="text-align: {side}">{escape(cell)}</{tag}>' for cell, side in columns
            )
            return f"<tr>{inner}</tr>"

        summary, rows = self._table()
        body = "".join(line("td", row) for row in rows)
        head = line("th", _HEADINGS)
        return f"<table><caption>{summary}</caption><thead>{head}</thead><tbody>{body}</tbody></table>"


class _Local(threading.local):
    reports: tuple[Report, ...] = ()


_local = _Local()
# Every open report, and whether it takes the calls of threads that have reports of their own.
OPEN: dict[Report, bool] = {}


def listening() -> list[Report]:
    """The reports that a call in this thread goes to."""
    own = [report for report in _local.reports if report in OPEN]
    return [report for report, everywhere in OPEN.copy().items() if everywhere or not own or report in own]


def publish(record: Record) -> None:
    for report in listening():
        report._add(record)


@contextmanager
def reporting_to(reports: Sequence[Report]) -> Iterator[None]:
    """Make `reports` this thread's own."""
    _local.reports += tuple(reports)
    try:
        yield
    finally:
        # Blocks in coroutines of one thread may end in any order.
        kept = list(_local.reports)
        for report in reports:
            if report in kept:
                kept.remove(report)
        _local.reports = tuple(kept)


@contextmanager
def profile() -> Iterator[Report]:
    """Record the calls that are intercepted during a block.

    That includes the block's joblib tasks, and other threads unless they have a profile of their own.

    Yields
    ------
    report
        ``report.calls`` lists a record for each call, up to the latest 10,000, with the attributes
        ``estimator``, ``method``, ``backend``, ``device``, ``seconds`` and ``reason``. ``print(report)``
        shows the totals of all calls, and ``report.to_json()`` returns both.
    """
    report = Report()
    OPEN[report] = False
    try:
        with reporting_to([report]):
            yield report
    finally:
        del OPEN[report]
