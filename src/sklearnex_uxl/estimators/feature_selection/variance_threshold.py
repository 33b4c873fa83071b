"""VarianceThreshold, from one read of X."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.feature_selection import VarianceThreshold

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import BadInput, Task
from sklearnex_uxl.operations.moments import column_moments


def _check(model: Any, X: Any, y: Any = None) -> Task:
    return task("column_moments", X)


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    X = inputs.training_matrix(model, X)
    found = column_moments(X, None)
    if not found.weight.all():
        inputs.prefer_stock(X, "a column holds nothing but NaN")
    variances = found.scatter / np.where(found.weight > 0, found.weight, np.nan)
    is_close = np.abs(variances - model.threshold) <= len(X) * np.finfo(float).eps * model.threshold
    if model.threshold == 0:
        # Stock then takes a column's range where that is less. With NaN in it, it has none.
        variances = np.where(found.missing, variances, np.minimum(variances, found.highest - found.lowest))
        is_close &= found.missing > 0
    if is_close.any():
        inputs.prefer_stock(X, "stock's rounding decides whether a column is kept")
    if not (variances > model.threshold).any():
        raise BadInput("no column meets the threshold")
    model.variances_ = variances
    return model


OVERRIDES = (Override(VarianceThreshold, "fit", _check, _fit),)
