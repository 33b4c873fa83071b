"""Medians and percentiles, read off sorted values and rounded as NumPy's are. NumPy would partition again."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.operations.contract import Array


def before_nan(values: Array) -> Array:
    return values[: values.searchsorted(values.dtype.type(np.nan))] if values.dtype.kind == "f" else values


def sorted_values(column: Array) -> Array:
    """Those other than NaN."""
    return before_nan(np.sort(column))


def median(values: Array) -> Array:
    return values[(len(values) - 1) // 2 : len(values) // 2 + 1].mean()


def _between(values: Array, low: Array, share: Array) -> Array:
    below, above = (values[each.astype(np.intp).clip(0, len(values) - 1)] for each in (low, low + 1))
    return np.where(share < 0.5, below + (above - below) * share, above - (above - below) * (1 - share))


def linear(values: Array, shares: Array) -> Array:
    share, low = np.modf((len(values) - 1) * shares)
    return _between(values, low, share)


def midpoint(values: Array, shares: Array) -> Array:
    share, low = np.modf((len(values) - 1) * shares)
    return _between(values, low, (share > 0) / 2)


def averaged_inverted_cdf(values: Array, shares: Array) -> Array:
    low = np.floor(place := len(values) * shares - 1)
    return _between(values, low, np.where(place == low, 0.5, 1.0))
