"""What a profile has gathered."""

from __future__ import annotations

import json
import sys
from dataclasses import asdict
from time import perf_counter
from typing import Any

from sklearnex_uxl.dispatch.profile import LOCK, MOST_ROWS, Recording, Row
from sklearnex_uxl.dispatch.spans import LOCAL, Node, SideWork
from sklearnex_uxl.patching import state
from sklearnex_uxl.profiling import lines, page, text
from sklearnex_uxl.profiling.account import Account, Line, fields, split

_NO_LINE = "(Python's start, other modules, and other threads)"


class Report(Recording):
    """Where the time of a :func:`profile` block went. It prints as a tree of calls, and a summary.

    Attributes
    ----------
    calls : list of records
        The latest 10,000 intercepted calls, in the order in which they ended. The totals count every call.
    checks : list of checks
        What the ``verify`` setting found.
    """

    def __init__(self, opener: dict[str, Any] | None, earlier: float = 0.0) -> None:
        """`opener` is the namespace whose lines are timed, beside the main module's."""
        super().__init__()
        self._timeline, self._program, self._side = LOCAL.timeline, lines.Program(opener), SideWork()
        self._by_line: dict[lines.Place, Node] = {}
        self._start, self._earlier, self._was_patched = (
            perf_counter() - earlier,
            earlier,
            bool(state.active()),
        )
        self._final: Account | None = None

    def _take(self, row: Row, node: Node) -> None:
        """An outermost call of the thread that opened it."""
        place = self._program.place(sys._getframe())
        with LOCK:
            if place not in self._by_line:
                if len(self._by_line) >= MOST_ROWS:
                    place = lines.NOWHERE
                self._by_line.setdefault(place, Node())
            self._by_line[place].add(row, node)

    def _freeze(self) -> None:
        self._final = self._account()

    def _close(self) -> None:
        """It then holds nothing of the program's."""
        self._freeze()
        self._program.forget()

    def _account(self) -> Account:
        if self._final is not None:
            return self._final
        with LOCK:
            tree, by_line = Node(), {place: split(node) for place, node in self._by_line.items()}
            for node in self._by_line.values():
                tree.merge(node)
            samples = dict(self._program.outside)
            totals = [fields(row, *sums) for row, sums in self._sums.items()]
        idle = tree.seconds = max(perf_counter() - self._start - tree.total(), 0.0)
        (waited := Node()).seconds = idle
        self._side.settle(waited)
        tree.merge(waited)
        tree.seconds = waited.seconds
        # The lines on which this thread waited for others share those threads' time.
        samples[lines.NOWHERE] = samples.get(lines.NOWHERE, 0.0) + (self._earlier or 1e-9)
        shares, sampled = split(waited), sum(samples.values())
        for place, seconds in samples.items():
            parts = by_line.setdefault(place, split(Node()))
            for part in parts:
                parts[part] += shares[part] * seconds / sampled
        return Account(
            tree,
            [Line(*at, lines.source(at) if at[1] else _NO_LINE, by_line[at]) for at in sorted(by_line)],
            sorted(totals, key=lambda total: (total["reason"] is None, -total["seconds"])),
            self._was_patched or bool(totals or state.active()),
        )

    def to_json(self) -> str:
        """Return the report as a JSON object."""
        with LOCK:
            records = {"calls": list(map(asdict, self.calls)), "checks": list(map(asdict, self.checks))}
        return json.dumps(text.as_values(self._account()) | records)

    def to_html(self, title: str = "Profile") -> str:
        """Return the report as one self-contained page."""
        return page.as_page(self._account(), title)

    def __repr__(self) -> str:
        return text.as_text(self._account())

    def _repr_html_(self) -> str:
        return page.as_fragment(self._account())
