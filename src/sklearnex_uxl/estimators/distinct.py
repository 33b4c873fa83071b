"""A column's distinct values, as stock would read them. Work on those is then spread over the rows."""

from __future__ import annotations

import itertools
import sys
from typing import Any

import numpy as np
from sklearn.utils import check_array

from sklearnex_uxl.data import columns
from sklearnex_uxl.estimators.inputs import validating
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.tables import Coded, factorize
from sklearnex_uxl.stock.encoders import is_scalar_nan

# A library's own hashing takes longer to start than so many strings take to convert.
_FEW_ROWS = 200
_KINDS = "OUbiuf"


def _is_text_array(column: Any) -> bool:
    return isinstance(column.dtype, getattr(sys.modules.get("pandas"), "StringDtype", ()))


def _as_stock_reads(values: Any) -> Array:
    if type(values) is np.ndarray:
        return values
    if columns.is_polars_text(values):
        return np.array(values.to_list(), object)
    if _is_text_array(values):
        return np.asarray(values)
    return check_array(
        sys.modules["pandas"].Series(values), ensure_2d=False, dtype=None, ensure_all_finite=False
    )


def coded(column: Any) -> Coded:
    """For what `columns` gives, with at least one row. `distinct` is a NumPy array."""
    with validating():
        if type(column) is not np.ndarray:
            if (
                str(column.dtype).startswith(("Sparse", "null"))
                or getattr(column.dtype, "kind", "O") not in _KINDS
            ):
                raise Declined("only text, numbers and categories are supported")
            is_text = columns.is_polars_text(column) or _is_text_array(column)
            if is_text and (len(column) <= _FEW_ROWS or getattr(column.dtype, "storage", "") == "python"):
                column = _as_stock_reads(column)
        try:
            distinct, codes = factorize(column)
        except NotImplementedError:  # as for Arrow's lists
            raise Declined("only text, numbers and categories are supported") from None
        distinct = _as_stock_reads(distinct)
    if distinct.dtype.kind not in _KINDS or not distinct.dtype.isnative:
        raise Declined("only text, numbers and categories are supported")
    return Coded(distinct, codes)


def counts(column: Coded) -> Array:
    return np.bincount(column.codes, minlength=len(column.distinct))


def _places_by_hash(values: list[Any], known: Array) -> Array:
    table = dict(zip(known.tolist(), itertools.count()))
    found = np.fromiter(map(table.get, values, itertools.repeat(-1)), np.intp, len(values))
    for at in (found < 0).nonzero()[0]:
        if type(values[at]) is not str and is_scalar_nan(values[at]):
            if any(type(each) is not str and is_scalar_nan(each) for each in known[:-1].tolist()):
                raise Declined("NaN is not the last category")
            found[at] = len(known) - 1 if is_scalar_nan(known[-1]) else -1
    return found


def _places_by_search(values: Array, known: Array) -> Array:
    if (known[1:] <= known[:-1]).any() or np.isnan(known[:-1]).any():
        raise Declined("numeric categories are not in order")
    found = np.minimum(known.searchsorted(values), len(known) - 1)
    is_known = (known[found] == values) | (np.isnan(values) & np.isnan(known[-1]))
    if not (np.can_cast(known.dtype, values.dtype) or is_known.all()):
        raise Declined("an unknown number has a narrower type than the categories")
    return np.where(is_known, found, -1)


def places(values: Array, known: Any) -> Array:
    """The place of each value among the `known` categories, or -1. NaN matches NaN."""
    if type(known) is np.ndarray and known.ndim == 1 and len(known):
        kinds = values.dtype.kind + known.dtype.kind
        if kinds in ("OO", "OU", "UO", "UU", "bb", "Ob", "Oi", "Of"):
            with validating():
                return _places_by_hash(values.tolist(), known)
        if kinds[0] in "iuf" and kinds[1] in "iuf":
            return _places_by_search(values, known)
    raise Declined("a column and its categories are of different kinds")
