"""The tree of timed calls, in which no second counts twice."""

from __future__ import annotations

import bisect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from sklearnex_uxl.dispatch.profile import LOCK, MOST_ROWS, Row, other_rows

VERIFY = "verify"
VERIFYING: Row = "(verifying)", "", VERIFY, "cpu", None
LOADING: Row = "(loading our code)", "", "native", "cpu", None
_MOST_INTERVALS = 1_000


class Node:
    """Calls that share a row and a place. `seconds` leaves out the `children`'s."""

    __slots__ = "advice", "calls", "children", "seconds"

    def __init__(self) -> None:
        self.calls, self.seconds = 0, 0.0
        self.advice: str | None = None
        self.children: dict[Row, Node] = {}

    def total(self) -> float:
        return self.seconds + sum(child.total() for child in self.children.values())

    def add(self, row: Row, other: Node, share: float = 1.0) -> None:
        children = self.children
        if row not in children and len(children) >= MOST_ROWS:
            row = other_rows(row)
        if (child := children.get(row)) is None:
            child = children[row] = Node()
        child.calls += other.calls
        child.seconds += share * other.seconds
        child.advice = child.advice or other.advice
        if other.children:
            child.merge(other, share)

    def merge(self, other: Node, share: float = 1.0) -> None:
        for row, child in other.children.items():
            self.add(row, child, share)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, Row, Node]]:
        """Each call before those that it made, and the costliest first."""
        for row, child in sorted(self.children.items(), key=lambda item: -item[1].total()):
            yield depth, row, child
            yield from child.walk(depth + 1)


class SideWork:
    """Calls in other threads and processes. Those that ran side by side share the time that passed."""

    def __init__(self) -> None:
        self.tree, self._earlier, self.is_remote = Node(), 0.0, False
        self._busy: list[tuple[float, float]] = []  # apart, and in order

    def _cover(self, start: float, end: float) -> None:
        busy = self._busy
        first = bisect.bisect_left(busy, start, key=lambda each: each[1])
        last = bisect.bisect_right(busy, end, key=lambda each: each[0])
        met = [(start, end), *busy[first:last]]
        busy[first:last] = [(min(met)[0], max(each[1] for each in met))]
        if len(busy) > _MOST_INTERVALS:
            self._earlier += busy[0][1] - busy.pop(0)[0]

    def add(self, row: Row, node: Node, start: float, end: float) -> None:
        with LOCK:
            self.tree.add(row, node)
            self._cover(start, end)

    def absorb(self, other: SideWork) -> None:
        """Take another process's."""
        with LOCK:
            self.is_remote = True
            self.tree.merge(other.tree)
            self._earlier += other._earlier
            for interval in other._busy:
                self._cover(*interval)

    def settle(self, parent: Node) -> None:
        """Move these calls' time out of the parent's own, which was spent waiting for them."""
        with LOCK:
            seconds = min(self._earlier + sum(end - start for start, end in self._busy), parent.seconds)
            parent.merge(self.tree, seconds / (self.tree.total() or 1))
        parent.seconds -= seconds


class Span(Node):
    """A call in progress. `seconds` is minus those of the calls that it has made, until it ends."""

    __slots__ = "call", "method", "reports", "side", "subject"

    def __init__(self, subject: Any, method: str) -> None:
        self.calls, self.seconds, self.advice, self.children = 1, 0.0, None, {}
        self.subject, self.method = subject, method
        self.call: Any = None  # the intercepted call that decided it
        self.side: SideWork | None = None
        self.reports: tuple[Any, ...] = ()  # those that were opened inside it


class Timeline:
    """One thread's."""

    span: Span | None = None
    side: SideWork | None = None  # where its outermost calls go, while it runs another's task
    is_paused = False


class _Local(threading.local):
    def __init__(self) -> None:
        self.timeline = Timeline()


LOCAL = _Local()


def note(call: Any) -> None:
    """Tell the timed call how it was run."""
    if (span := LOCAL.timeline.span) is not None and (
        span.subject is call.estimator if call.override.is_method else span.method == call.override.name
    ):
        span.call = call


@contextmanager
def aside(row: Row) -> Iterator[None]:
    """The block has a row of its own, and its calls have none."""
    timeline, started, node = LOCAL.timeline, perf_counter(), Node()
    before, timeline.is_paused = timeline.is_paused, True
    try:
        yield
    finally:
        timeline.is_paused = before
        if timeline.span is not None and not before:
            node.calls, node.seconds = 1, perf_counter() - started
            timeline.span.add(row, node)
            timeline.span.seconds -= node.seconds


@contextmanager
def working_for(side: SideWork | None) -> Iterator[None]:
    timeline = LOCAL.timeline
    before, timeline.side = timeline.side, side
    try:
        yield
    finally:
        timeline.side = before
