"""The bins of histogram boosting: each column's thresholds, read off its sorted values, and X as bins."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import percentiles
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.histograms import to_bins
from sklearnex_uxl.stock import histograms as stock

# Within this, no sum or difference of two values overflows, and no threshold is clipped.
_LARGEST = stock.ALMOST_INF


def _fit_bins(step: Callable[..., Any], mapper: Any, X: Array, **options: Any) -> Any:
    """Seams do not reach joblib's threads, and waiting for those takes longer than most of these fits."""
    with stock.on_this_thread(mapper):
        return step(mapper, X, **options)


@functools.cache
def _shares(bins: int) -> Array:
    return np.linspace(0, 100, bins + 1)[1:-1] / 100


def _weighted_quantiles(values: Array, weights: Array, shares: Array) -> Array:
    cumulative = weights.cumsum()
    wanted = shares * cumulative[-1]
    reached = cumulative.searchsorted(wanted).clip(max=len(values) - 1)
    own, following = values[reached], values[(reached + 1).clip(max=len(values) - 1)]
    return np.where(cumulative[reached] - wanted > np.finfo(float).eps, own, (own + following) / 2)


def _weights_in_order(column: Array, weights: Array) -> Array:
    """Those of the rows that have a value, as stock's sorts leave them."""
    kept = ~np.isnan(column)
    order = (values := column[kept]).argsort()
    return weights[kept][order[values[order].argsort()] if stock.SORTS_WEIGHTS_TWICE else order]


def thresholds(
    step: Callable[..., Array], column: Array, bins: int, *, is_sorted: bool = False, **options: Any
) -> Array:
    given, weights = column, options.get("sample_weight")
    if weights is not None:
        column, weights = column[kept := weights != 0], weights[kept]
    values = (percentiles.before_nan if is_sorted else percentiles.sorted_values)(column)
    values = values.astype(np.float64, copy=False)
    is_plain = len(values) and values[0] > -_LARGEST and values[-1] < _LARGEST
    if not is_plain or (weights is not None and not 1 / _LARGEST < weights.min() <= weights.sum() < _LARGEST):
        return step(given.astype(np.float64, copy=False), bins, **options)
    rises = values[1:] != values[:-1]
    if np.count_nonzero(rises) < bins:
        found = (values[:-1][rises] + values[1:][rises]) / 2
    elif weights is None:
        method = percentiles.averaged_inverted_cdf if stock.INVERTS_THE_CDF else percentiles.midpoint
        found = method(values, _shares(bins))
    else:
        found = _weighted_quantiles(values, _weights_in_order(column, weights), _shares(bins))
    return np.unique(found) if stock.INVERTS_THE_CDF else found


def _map_to_bins(X: Array, thresholds: list[Array], *rest: Any) -> None:
    """Earlier releases also say which columns are categorical, for negative codes, which no fit has."""
    missing_bin, _, out = rest[-3:]
    # Stock's are NaN where a quantile lies beside an infinite value.
    if np.isnan(np.concatenate(thresholds)).any():
        raise Declined("a column has so many infinite values that its bins are not defined")
    to_bins(X, thresholds, missing_bin, out)


SEAMS = (
    Seam(stock.FIT_BINS, _fit_bins, wraps=True),
    Seam(stock.THRESHOLDS, thresholds, wraps=True),
    Seam(stock.MAP_TO_BINS, _map_to_bins),
)
