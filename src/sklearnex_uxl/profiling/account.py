"""A report's figures at one moment, which its text, its page and its JSON all show."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from sklearnex_uxl.dispatch.profile import Row
from sklearnex_uxl.dispatch.registry import STOCK
from sklearnex_uxl.dispatch.spans import VERIFY, Node
from sklearnex_uxl.profiling import advice

HEADINGS = ("estimator", "method", "backend", "device", "calls", "seconds", "reason")
PARTS = {
    "accelerated": "accelerated",
    "stock": "in scikit-learn as stock",
    "verifying": "verifying",
    "outside": "outside scikit-learn",
}
_NOTABLE_SHARE, _MOST_NOTABLE, _SHOWN_SHARE = 0.01, 3, 0.001


def part_of(row: Row) -> str:
    return {STOCK: "stock", VERIFY: "verifying"}.get(row[2], "accelerated")


def split(tree: Node) -> dict[str, float]:
    """Its own seconds are those outside scikit-learn."""
    parts = dict.fromkeys(PARTS, 0.0) | {"outside": tree.seconds}
    for _, row, node in tree.walk():
        parts[part_of(row)] += node.seconds
    return parts


def fields(row: Row, calls: int, seconds: float) -> dict[str, Any]:
    return dict(zip(HEADINGS, (*row[:4], calls, seconds, row[4]), strict=True))


def name_of(row: Row) -> str:
    return row[0] if row[1] in ("__call__", "") else f"{row[0]}.{row[1]}"


class Line(NamedTuple):
    file: str
    number: int
    source: str
    parts: dict[str, float]

    @property
    def seconds(self) -> float:
        return sum(self.parts.values())


class Account(NamedTuple):
    tree: Node
    lines: list[Line]
    totals: list[dict[str, Any]]  # of the intercepted calls
    was_patched: bool

    @property
    def elapsed(self) -> float:
        return self.tree.total()

    def rows(self) -> list[tuple[int, Row, Node]]:
        """The tree, in which the calls that a row makes are summed up if they took next to no time."""

        def pruned(node: Node, least: float) -> Node:
            kept, rest = Node(), Node()
            kept.calls, kept.seconds = node.calls, node.seconds
            small = {row: child for row, child in node.children.items() if child.total() < least}
            for row, child in node.children.items():
                if len(small) > 1 and row in small:
                    rest.calls, rest.seconds = rest.calls + child.calls, rest.seconds + child.total()
                else:
                    kept.children[row] = pruned(child, _SHOWN_SHARE * elapsed)
            if rest.calls:
                kept.children[f"({len(small)} more)", "", "", "", None] = rest
            return kept

        elapsed = self.elapsed
        return list(pruned(self.tree, 0).walk())

    def by_estimator(self) -> list[tuple[str, dict[str, float]]]:
        found: dict[str, dict[str, float]] = {}
        for _, row, node in self.tree.walk():
            found.setdefault(row[0], dict.fromkeys(PARTS, 0.0))[part_of(row)] += node.seconds
        return sorted(found.items(), key=lambda item: -sum(item[1].values()))

    def costliest_stock(self) -> list[dict[str, Any]]:
        """Wherever they were called from."""
        flat, least = Node(), _NOTABLE_SHARE * self.elapsed
        for _, row, node in self.tree.walk():
            if row[2] == STOCK:
                own = Node()
                own.calls, own.seconds, own.advice = node.calls, node.seconds, node.advice
                flat.add(row, own)
        return [
            fields(row, node.calls, node.seconds)
            | {
                "reason": row[4]
                or "this is its own work around the calls that it makes, with any of your code",
                "advice": node.advice or advice.for_row(row, node.calls),
            }
            for rank, (_, row, node) in enumerate(flat.walk())
            if rank == 0 or (rank < _MOST_NOTABLE and node.seconds >= least)
        ]

    def costliest_outside(self) -> list[Line]:
        seconds = Counter({at: line.parts["outside"] for at, line in enumerate(self.lines) if line.number})
        least = max(_NOTABLE_SHARE * self.elapsed, 0.1)
        return [self.lines[at] for at, own in seconds.most_common(_MOST_NOTABLE) if own >= least]

    def summary(self) -> list[str]:
        parts, elapsed = split(self.tree), self.elapsed
        shares = ", ".join(
            f"{parts[part]:.2f} s ({parts[part] / (elapsed or 1):.0%}) {label}"
            for part, label in PARTS.items()
            if parts[part] or part != "verifying"
        )
        every = sum(total["calls"] for total in self.totals)
        taken = sum(total["calls"] for total in self.totals if total["backend"] != STOCK)
        if every:
            count = f"Accelerated {taken} of {every} intercepted {'call' if every == 1 else 'calls'}."
        else:
            count = "No call was intercepted." if self.was_patched else f"Nothing is patched. {advice.PATCH}"
        return [f"{elapsed:.2f} s in all: {shares}.", count]


def stock_sentence(total: dict[str, Any]) -> str:
    name = name_of((total["estimator"], total["method"], STOCK, "", None))
    return f"{name}, {total['seconds']:.2f} s: {total['reason']}. {total['advice'] or ''}".strip()


def cells(row: Row, node: Node) -> list[str]:
    """For HEADINGS, with the total of nested calls before the reason."""
    texts = *row[:4], str(node.calls), f"{node.seconds:.3f}", f"{node.total():.3f}", row[4] or ""
    return [" ".join(text.split()) for text in texts]


COLUMNS = (*HEADINGS[:-1], "total", HEADINGS[-1])
NUMERIC = ("calls", "seconds", "total")
