"""RobustScaler's fit and QuantileTransformer. Each column is sorted once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import ndtri
from sklearn.preprocessing import QuantileTransformer, RobustScaler

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs, percentiles
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.tables import factorize
from sklearnex_uxl.stock import transformers as stock

# A column is hashed if a sample of this many rows has as many repeats as this.
_SAMPLED_ROWS, _FEWEST_REPEATS = 2_000, 50


def _check_robust(model: Any, X: Any, y: Any = None) -> Task:
    low, high = model.quantile_range
    if not 0 <= low <= high <= 100:
        raise BadInput("quantile_range is not valid")
    if np.asarray(model.quantile_range).dtype not in (np.float64, np.int64):
        raise Declined("quantile_range holds numbers of an unusual type")
    return auxiliary_task(X)


def _fit_robust(model: Any, X: Any, y: Any = None) -> Any:
    X = inputs.unconverted_matrix(model, X, (np.float64, np.float32, np.float16))
    X, shares = inputs.as_floats(X), np.divide(model.quantile_range, 100)
    centres, scales = np.empty(X.shape[1], X.dtype), np.empty(X.shape[1])
    for place, column in enumerate(X.T):
        if not len(values := percentiles.sorted_values(column)):
            raise Declined("a column has no values")
        if not max(-values[0], values[-1]) < np.finfo(X.dtype).max / 2:
            raise NotFinite
        low, high = percentiles.linear(values, shares)
        centres[place], scales[place] = percentiles.median(values), high - low
    model.center_ = centres if model.with_centering else None
    model.scale_ = stock.without_zeros(scales, copy=False) if model.with_scaling else None
    if model.with_scaling and model.unit_variance:
        if not shares[0] < shares[1]:
            raise Declined("quantile_range is empty")
        model.scale_ = model.scale_ / (ndtri(shares[1]) - ndtri(shares[0]))
    return model


def _check_quantile_fit(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    if model.ignore_implicit_zeros or sample_weight is not None:
        raise Declined("ignore_implicit_zeros and weights are not supported")
    return auxiliary_task(X)


def _fit_quantiles(model: Any, X: Array, source: Any, **unused: Any) -> None:
    before = source.get_state(legacy=False)
    sorted_columns = list(map(percentiles.sorted_values, stock.subsample(model, X, source).T))
    if X.dtype == np.float16 or not all(
        len(own) and max(-own[0], own[-1]) < np.finfo(X.dtype).max / 2 for own in sorted_columns
    ):
        source.set_state(before)
        raise Declined("a column has no values, or values whose differences overflow")
    method = percentiles.averaged_inverted_cdf if stock.INVERTS_THE_CDF else percentiles.linear
    found = np.array([method(own, model.references_ * 100 / 100) for own in sorted_columns]).T
    model.quantiles_ = np.maximum.accumulate(found) if stock.ACCUMULATES_QUANTILES else found


def _map_column(step: Callable[..., Array], model: Any, column: Array, *rest: Any) -> Array:
    """Stock's searches are quick on values in order, and a value that repeats is mapped once."""
    if not all((np.diff(own) >= 0).all() for own in (rest[0], model.references_)):
        return step(model, column, *rest)  # a search among these hangs on the one before it
    sample = column[:: 1 + len(column) // _SAMPLED_ROWS]
    has_repeats = len(sample) - len(factorize(sample).distinct) >= _FEWEST_REPEATS
    values, codes = factorize(column) if has_repeats else (column, slice(None))
    order = values.argsort()
    mapped = np.empty_like(in_order := step(model, values[order], *rest))
    mapped[order] = in_order
    return mapped[codes]


def _check_mapping(model: Any, X: Any) -> Task:
    return auxiliary_task(X)


OVERRIDES = (
    Override(RobustScaler, "fit", _check_robust, _fit_robust, auxiliary=True),
    Override(
        QuantileTransformer,
        "fit",
        _check_quantile_fit,
        seams=(Seam(stock.FIT_QUANTILES, _fit_quantiles),),
        auxiliary=True,
    ),
    *(
        Override(
            QuantileTransformer,
            method,
            _check_mapping,
            seams=(Seam(stock.MAP_COLUMN, _map_column, wraps=True),),
            auxiliary=True,
        )
        for method in ("transform", "inverse_transform")
    ),
)
