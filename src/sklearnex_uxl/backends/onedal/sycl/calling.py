"""What the kernels on a device share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.devices.workspace import Workspace
from sklearnex_uxl.operations.contract import Array

# Sums over more rows than this are added up on the host, in float64.
_MOST_SINGLE_ROWS = 2**16


def products(A: Array, B: Array) -> Array:
    """``A @ B.T``."""
    return call(dal.products, A, B)


def summing_blocks(space: Workspace, rows: int, bytes_per_row: int, dtype: Any) -> Iterator[slice]:
    """Slices of `rows` that fit, and are short enough for sums in this namespace's `dtype`."""
    for block in space.blocks(rows, bytes_per_row):
        step = _MOST_SINGLE_ROWS if dtype == space.xp.float32 else rows
        for start in range(block.start, block.stop, step):
            yield slice(start, min(start + step, block.stop))
