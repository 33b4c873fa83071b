"""Hashing, by the frame library where it has its own, and the kernels for tables."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.tables import Coded

# A weight by distance is taken as sure where rounding moves it by less than the rounding to this power.
_WEIGHT_DIGITS = 0.55


def _factorize_polars(column: Any) -> Coded:
    polars = sys.modules["polars"]
    distinct = column.unique(maintain_order=True).cast(polars.String)
    present = column.cast(polars.Enum(distinct.drop_nulls())).to_physical().cast(polars.Int32)
    if not distinct.has_nulls():
        return Coded(distinct, present.to_numpy())
    null = distinct.is_null().arg_max()
    return Coded(distinct, (present + (present >= null)).fill_null(null).to_numpy())


def factorize(column: Any) -> Coded:
    if hasattr(column, "to_physical"):
        return _factorize_polars(column)
    if hasattr(column, "categories"):
        used, codes = factorize(column.codes)
        return Coded(type(column).from_codes(used, dtype=column.dtype), codes)
    if type(column) is not np.ndarray:
        codes, distinct = column.factorize(use_na_sentinel=False)
        return Coded(distinct, codes)
    codes, firsts = np.empty(len(column), np.int32), np.empty(len(column), np.int64)
    if column.dtype == object:
        count = kernels().factorize_objects(column, codes, firsts)
    else:
        count = kernels().factorize_bytes(column[:, None].view(np.uint8), codes, firsts)
    return Coded(column[firsts[:count]], codes)


def monomials(X: Array, runs: Array, *, bias: bool) -> Array:
    out = np.empty((len(X), bias + X.shape[1] + (runs[:, 2] - runs[:, 1]).sum()), X.dtype)
    kernels().monomials(X, packed(runs, np.int64), bias, out, thread_budget())
    return out


def count_within(values: Array, radii: Array) -> Array:
    counts = np.empty(len(values), np.int64)
    kernels().count_within(packed(values), packed(radii), counts, thread_budget())
    return counts


def impute_nearest(X: Array, donors: Array, k: int, rounding: float, *, by_distance: bool) -> Array:
    out, margins = np.array(X, np.float64, order="C"), (rounding, rounding**-_WEIGHT_DIGITS)
    kernels().impute_nearest(out, packed(donors), k, by_distance, *margins, thread_budget())
    return out


KERNELS = {each.__name__: Kernel(each) for each in (factorize, monomials, count_within, impute_nearest)}
