"""Cuts rows into blocks, for work that needs a temporary copy of each."""

from __future__ import annotations

from collections.abc import Iterator

_BLOCK_VALUES = 2**20
# Fewer rows than this make a matrix product slow.
_FEWEST_ROWS = 512


def row_blocks(rows: int, width: int, fewest: int = _FEWEST_ROWS) -> Iterator[slice]:
    """Slices that cover `rows`, each of about a million values when a row holds `width`."""
    step = max(fewest, _BLOCK_VALUES // max(width, 1))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))
