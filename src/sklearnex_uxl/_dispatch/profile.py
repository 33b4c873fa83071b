"""The record of what ran where."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from html import escape


@dataclass(frozen=True, slots=True)
class Record:
    """One intercepted call. `reason` says why stock ran, and is ``None`` if it did not."""

    estimator: str
    method: str
    backend: str
    device: str
    seconds: float
    reason: str | None

    def __str__(self) -> str:
        where = f"{self.backend} ({self.device})" if self.reason is None else f"stock, because {self.reason}"
        return f"{self.estimator}.{self.method}: {where}"


class Report:
    """The calls of a :func:`profile` block, in `calls`. It prints as a table of totals."""

    _HEADINGS = ("estimator", "method", "backend", "device", "calls", "seconds", "reason")

    def __init__(self) -> None:
        self.calls: list[Record] = []

    def _add(self, record: Record) -> None:
        self.calls.append(record)

    def _rows(self) -> list[tuple[str, ...]]:
        groups: dict[tuple[str, ...], list[float]] = {}
        for call in list(self.calls):
            key = call.estimator, call.method, call.backend, call.device, call.reason or ""
            groups.setdefault(key, []).append(call.seconds)
        return [(*key[:4], str(len(times)), f"{sum(times):.3f}", key[4]) for key, times in groups.items()]

    def __repr__(self) -> str:
        table = [self._HEADINGS, *self._rows()]
        if len(table) == 1:
            return "No call was intercepted."
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        aligns = [">" if heading in ("calls", "seconds") else "<" for heading in self._HEADINGS]
        return "\n".join(
            "  ".join(
                f"{cell:{align}{width}}" for cell, align, width in zip(row, aligns, widths, strict=True)
            ).rstrip()
            for row in table
        )

    def _repr_html_(self) -> str:
        def line(tag: str, cells: Sequence[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

        body = "".join(line("td", row) for row in self._rows())
        return f"<table><thead>{line('th', self._HEADINGS)}</thead><tbody>{body}</tbody></table>"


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
    before, _local.reports = _local.reports, (*_local.reports, *reports)
    try:
        yield
    finally:
        _local.reports = before


@contextmanager
def profile() -> Iterator[Report]:
    """Record the calls that are intercepted during a block.

    That includes the block's joblib tasks, and other threads unless they have a profile of their own.

    Yields
    ------
    report
        ``report.calls`` lists a record for each call, with the attributes ``estimator``, ``method``,
        ``backend``, ``device``, ``seconds`` and ``reason``. ``print(report)`` shows a table.
    """
    report = Report()
    OPEN[report] = False
    try:
        with reporting_to([report]):
            yield report
    finally:
        del OPEN[report]
