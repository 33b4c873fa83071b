"""How far two results are apart."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from numbers import Number
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import frame_library


class Gap(NamedTuple):
    """`size` is a share: of stock's largest magnitude for floats, and of the entries for other values."""

    size: float
    is_float: bool = False


_MISMATCH = Gap(math.inf)


def fitted_state(model: Any) -> dict[str, Any]:
    """Its attributes that are not parameters, and any generator that is one."""
    parameters = model.get_params(deep=False)
    return {
        name: value
        for name, value in vars(model).items()
        if name not in parameters or isinstance(value, np.random.RandomState)
    }


def _between_arrays(ours: Any, stock: Any, floor: float) -> Iterator[Gap]:
    if (ours.shape, ours.dtype) != (stock.shape, stock.dtype):
        yield _MISMATCH
    elif stock.dtype.names:
        for name in stock.dtype.names:
            yield from _between_arrays(ours[name], stock[name], floor)
    elif stock.dtype == object and not all(isinstance(each, str) for each in stock.flat):
        yield from _gaps(list(ours.flat), list(stock.flat), floor, set())
    elif stock.dtype.kind != "f":
        yield Gap(np.count_nonzero(ours != stock) / max(stock.size, 1))
    elif (differs := (ours != stock) & ~(np.isnan(ours) & np.isnan(stock))).any():
        largest = np.abs(stock, where=np.isfinite(stock), out=np.zeros_like(stock)).max()
        size = float(np.abs(ours[differs].astype(float) - stock[differs]).max()) / max(float(largest), floor)
        yield Gap(size, True) if size < math.inf else _MISMATCH


def _between_sparse(ours: Any, stock: Any, floor: float) -> Iterator[Gap]:
    if (ours.shape, ours.dtype) != (stock.shape, stock.dtype):
        yield _MISMATCH
    elif differing := (ours != stock).nnz:
        mine, theirs = ours.tocsr(copy=True), stock.tocsr(copy=True)
        for each in mine, theirs:
            each.sum_duplicates()
        if np.array_equal(mine.indptr, theirs.indptr) and np.array_equal(mine.indices, theirs.indices):
            yield from _between_arrays(mine.data, theirs.data, floor)
        elif stock.dtype.kind == "f":
            yield Gap(float(abs(mine - theirs).max()) / max(float(abs(theirs).max()), floor), True)
        else:
            yield Gap(differing / max(stock.nnz, differing))


def _contents(value: Any) -> Any:
    """What stands for an object that is neither an array nor a container."""
    if isinstance(value, np.random.RandomState):
        return value.get_state()
    if frame_library(type(value)) and hasattr(value, "columns"):
        columns = value.columns if hasattr(value, "column_names") else (value[name] for name in value.columns)
        return [list(getattr(value, "column_names", value.columns)), *map(np.asarray, columns)]
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if hasattr(value, "get_arrays"):  # a search tree, without its counters
        return value.get_arrays()
    if hasattr(value, "get_params") and hasattr(value, "fit"):
        return fitted_state(value)
    return value.__getstate__() if type(value).__module__.startswith(("sklearn.", "scipy.")) else None


def _gaps(ours: Any, stock: Any, floor: float, seen: set[int]) -> Iterator[Gap]:
    if ours is stock:
        return
    if type(ours) is not type(stock):
        yield _MISMATCH
    elif isinstance(stock, np.ndarray | np.generic | float):
        yield from _between_arrays(np.atleast_1d(ours), np.atleast_1d(stock), floor)
    elif isinstance(stock, str | bytes | Number | set | frozenset | slice | type):
        yield Gap(float(ours != stock))
    elif issparse(stock):
        yield from _between_sparse(ours, stock, floor)
    elif isinstance(stock, Mapping):
        if ours.keys() != stock.keys():
            yield _MISMATCH
        else:
            yield from _gaps([ours[key] for key in stock], list(stock.values()), floor, seen)
    elif isinstance(stock, list | tuple):
        if len(ours) != len(stock):
            yield _MISMATCH
        elif stock and all(isinstance(each, float) for each in (*ours, *stock)):
            yield from _between_arrays(np.array(ours), np.array(stock), floor)
        else:
            for mine, theirs in zip(ours, stock, strict=True):
                yield from _gaps(mine, theirs, floor, seen)
    elif id(stock) not in seen:
        yield from _gaps(_contents(ours), _contents(stock), floor, seen | {id(stock)})


def gaps(ours: dict[str, Any], stock: dict[str, Any], floor: float) -> dict[str, Gap]:
    """The largest under each name that has one. A value's magnitude counts as at least `floor`."""
    found = {}
    with np.errstate(all="ignore"):
        for name in ours.keys() | stock.keys():
            both = name in ours and name in stock
            own = (
                [gap for gap in _gaps(ours[name], stock[name], floor, set()) if gap.size]
                if both
                else [_MISMATCH]
            )
            if own:
                found[name] = max(own, key=lambda gap: (not gap.is_float, gap.size))
    return found
