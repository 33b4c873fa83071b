"""A pandas frame of plain numbers as the matrices that it is stored in, and a frame made of such matrices.

pandas has a public way to make a frame of blocks, from 3.0, but none to read them.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch import forks
from sklearnex_uxl.estimators.validators import is_pandas
from sklearnex_uxl.operations.contract import Array


@functools.cache
@forks.delayed()
def _maker() -> Any:
    try:
        from pandas.api.internals import create_dataframe_from_blocks
    except ImportError:
        return None
    return create_dataframe_from_blocks


def is_contiguous_numbers(array: Any) -> bool:
    return type(array) is np.ndarray and array.dtype.kind in "biuf" and array.size > 0 and array.flags.forc


def count_matrices(frame: Any) -> int:
    """How many blocks a frame has, plain or not. Anything that `taken` cannot make has none."""
    if not is_pandas(frame) or _maker() is None:
        return 0
    return len(getattr(getattr(frame, "_mgr", None), "blocks", ()))


def matrices(frame: Any) -> list[Array]:
    """Each has the frame's rows and some of its columns. There are none unless they hold every column."""
    stored = [block.values for block in frame._mgr.blocks] if count_matrices(frame) else []
    return [values.T for values in stored] if all(map(is_contiguous_numbers, stored)) else []


def taken(frame: Any, rows: Array, parts: list[Array]) -> Any:
    """``frame.take(rows)``, given those rows of each of its `matrices`."""
    places = (block.mgr_locs.as_array.copy() for block in frame._mgr.blocks)
    blocks = [(part.T, columns) for part, columns in zip(parts, places, strict=True)]
    return _maker()(blocks, frame.index.take(rows), frame.columns.view()).__finalize__(frame, method="take")
