"""PolynomialFeatures on dense X. Each product has stock's order of factors, and so its last bit."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.preprocessing import PolynomialFeatures

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.tables import monomials
from sklearnex_uxl.stock import transformers as stock


def _check(model: Any, X: Any) -> Task:
    lowest, highest = stock.degrees(model)
    if lowest > 1 or highest < 1:
        raise Declined("a range of degrees that leaves out the first is not supported")
    return auxiliary_task(X, order=model.order)


def _runs(columns: int, degree: int, bias: bool, distinct_factors: bool) -> tuple[Array, int]:
    """And the result's width. A column multiplies the last degree's products of itself and later columns."""
    edges, runs = bias + np.arange(columns + 1), [np.empty((0, 3), int)]
    for _ in range(1, degree):
        starts, end = edges[1:] if distinct_factors else edges[:-1], edges[-1]
        runs.append(np.column_stack([np.arange(columns), starts, np.full(columns, end)]))
        edges = end + np.cumsum(np.append(np.intp(0), end - starts))
    return np.concatenate(runs), edges[-1]


def _transform(model: Any, X: Any) -> Array:
    values = inputs.query_matrix(X, model.n_features_in_, (np.float64, np.float32, np.float16))
    if not np.isfinite(values).all():
        raise NotFinite
    bias = bool(model.include_bias)
    runs, width = _runs(values.shape[1], stock.degrees(model)[1], bias, bool(model.interaction_only))
    if width != model.n_output_features_ or model.order not in ("C", "F"):
        raise BadInput("the parameters have changed since the fit")
    out = np.asarray(monomials(values, runs, bias=bias), order=model.order)
    inputs.check_columns(model, X)
    return out


OVERRIDES = (Override(PolynomialFeatures, "transform", _check, _transform, auxiliary=True),)
