"""Lays out a report's table as text."""

from __future__ import annotations

from collections.abc import Sequence


def table(rows: Sequence[Sequence[str]], numeric: Sequence[str]) -> list[str]:
    """The first row holds the headings."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if heading in numeric else cell.ljust(width)
            for cell, heading, width in zip(row, rows[0], widths, strict=True)
        ).rstrip()
        for row in rows
    ]
