"""What makes NumPy fast here: blocks that stay in the cache, and inner loops that are long."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import numpy as np

from sklearnex_uxl.operations.contract import Array, NotFinite

P = ParamSpec("P")
R = TypeVar("R")

_CACHED_VALUES = 2**16
# A loop along a row of this many values is long enough.
_LONG_ROW = 24


def spans(rows: int, width: int, fewest: int = 256) -> Iterator[slice]:
    """Slices that cover `rows`, where a row's temporary arrays hold `width` values."""
    step = max(fewest, _CACHED_VALUES // width)
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def room(columns: int, like: Array, dtype: Any = np.float64) -> Array:
    """An empty array with a column for each row of `like`, in the order that is quickest to fill from it."""
    by_row = like.shape[1] >= _LONG_ROW and abs(like.strides[1]) < abs(like.strides[0])
    return np.empty((columns, len(like)), dtype, "F" if by_row else "C")


def offsets(block: Array, origin: Array, dtype: Any = np.float64) -> Array:
    """``(block - origin).T``."""
    return np.subtract(block.T, origin[:, None], out=room(block.shape[1], block, dtype), dtype=dtype)


def column_squares(A: Array) -> Array:
    return np.einsum("ij,ij->j", A, A)


def softmax(scores: Array) -> Array:
    """Turn each column into its shares, in place. Returns the logarithm of what they are shares of."""
    highest = scores.max(axis=0)
    scores -= highest
    total = np.exp(scores, out=scores).sum(axis=0)
    scores *= 1 / total
    return highest + np.log(total)


def finite(array: Array) -> Array:
    if not np.isfinite(array).all():
        raise NotFinite
    return array


def quietly(kernel: Callable[P, R]) -> Callable[P, R]:
    """Kernels look for NaN and infinity in their results, so NumPy must not warn of them."""

    @functools.wraps(kernel)
    def run(*args: P.args, **kwargs: P.kwargs) -> R:
        with np.errstate(all="ignore"):
            return kernel(*args, **kwargs)

    return run
