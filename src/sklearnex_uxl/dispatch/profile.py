"""The record of each intercepted call, and who hears of it."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from sklearnex_uxl.dispatch import forks
from sklearnex_uxl.dispatch.registry import STOCK

# These two bound a report's memory, at a few megabytes.
MOST_CALLS = 10_000
MOST_ROWS = 1_000
OTHERS = "(others)"

LOCK = forks.safe_lock()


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
        where = "stock" if self.backend == STOCK else f"{self.backend} ({self.device})"
        return f"{self.estimator}.{self.method}: {where}{f', because {self.reason}' if self.reason else ''}"


# A record without its seconds.
Row = tuple[str, str, str, str, str | None]


def other_rows(row: Row) -> Row:
    return OTHERS, OTHERS, row[2], row[3], row[4] and OTHERS


class Recording:
    """The latest calls, in the order in which they ended, the totals of all, and what `verify` found."""

    def __init__(self) -> None:
        self.calls: list[Record] = []
        self.checks: list[Any] = []
        self._sums: dict[Row, tuple[int, float]] = {}

    def _count(self, row: Row, calls: int, seconds: float) -> None:
        if row not in self._sums and len(self._sums) >= MOST_ROWS:
            row = other_rows(row)
        calls_before, seconds_before = self._sums.get(row, (0, 0.0))
        self._sums[row] = calls_before + calls, seconds_before + seconds

    def _add(self, call: Record) -> None:
        with LOCK:
            self._count(
                (call.estimator, call.method, call.backend, call.device, call.reason), 1, call.seconds
            )
            self.calls.append(call)
            del self.calls[:-MOST_CALLS]

    def _absorb(self, other: Recording) -> None:
        with LOCK:
            for row, sums in other._sums.items():
                self._count(row, *sums)
            self.calls += other.calls
            del self.calls[:-MOST_CALLS]


class _Local(threading.local):
    reports: tuple[Recording, ...] = ()
    is_muted = False


_local = _Local()
# Every open report, and whether it takes the calls of threads that have reports of their own.
OPEN: dict[Recording, bool] = {}
Kind = TypeVar("Kind", bound=Recording)


def listening() -> list[Recording]:
    """The reports that a call in this thread goes to."""
    if _local.is_muted:
        return []
    own = [report for report in _local.reports if report in OPEN]
    return [report for report, everywhere in OPEN.copy().items() if everywhere or not own or report in own]


def publish(record: Record) -> None:
    for report in listening():
        report._add(record)


def is_muted() -> bool:
    return _local.is_muted


@contextmanager
def muted() -> Iterator[None]:
    before, _local.is_muted = _local.is_muted, True
    try:
        yield
    finally:
        _local.is_muted = before


@contextmanager
def reporting_to(reports: Sequence[Recording]) -> Iterator[None]:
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
def recording(report: Kind) -> Iterator[Kind]:
    OPEN[report] = False
    try:
        with reporting_to([report]):
            yield report
    finally:
        del OPEN[report]
