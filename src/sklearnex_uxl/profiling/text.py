"""The profile as text, and as JSON's values."""

from __future__ import annotations

import os
from typing import Any

from sklearnex_uxl.dispatch.columns import table
from sklearnex_uxl.dispatch.spans import Node
from sklearnex_uxl.profiling.account import COLUMNS, NUMERIC, Account, cells, fields, split, stock_sentence


def as_text(account: Account) -> str:
    rows = [["  " * depth + (own := cells(row, node))[0], *own[1:]] for depth, row, node in account.rows()]
    lines = [*table([COLUMNS, *rows], NUMERIC), ""] if rows else []
    if stock := [total for total in account.costliest_stock() if total["seconds"] >= 0.005]:
        lines += ["Costliest as stock:", *(f"  {stock_sentence(total)}" for total in stock)]
    if outside := account.costliest_outside():
        lines.append("Costliest outside scikit-learn:")
        lines += [
            f"  {os.path.basename(line.file)}:{line.number}, {line.parts['outside']:.2f} s: {line.source}"
            for line in outside
        ]
    return "\n".join([*lines, *account.summary()])


def _branches(node: Node) -> list[dict[str, Any]]:
    children = sorted(node.children.items(), key=lambda item: -item[1].total())
    return [
        fields(row, child.calls, child.seconds) | {"total": child.total(), "children": _branches(child)}
        for row, child in children
    ]


def as_values(account: Account) -> dict[str, Any]:
    return {
        "seconds": {"elapsed": account.elapsed, **split(account.tree)},
        "patched": account.was_patched,
        "tree": _branches(account.tree),
        "costliest_stock": account.costliest_stock(),
        "lines": [
            {"file": line.file, "line": line.number, "source": line.source, **line.parts}
            for line in account.lines
        ],
        "totals": account.totals,
    }
