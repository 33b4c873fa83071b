"""Estimators on data in chunks: which methods can be distributed, and what does each.

A fit takes its sums in passes over the chunks, and hands them to the solver that it has in memory.
"""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any

from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._estimators.chunked import queries, scores
from sklearnex_uxl._estimators.chunked.data import with_stock_errors
from sklearnex_uxl._operations.contract import Declined
from sklearnex_uxl._stock.gathering import has_callbacks

# The module here whose `plan` fits each estimator.
_FITTED_BY = {
    **dict.fromkeys(("LinearRegression", "Ridge", "Lasso", "ElasticNet"), "linear"),
    **dict.fromkeys(("EmpiricalCovariance", "ShrunkCovariance", "LedoitWolf", "OAS"), "covariance"),
    **dict.fromkeys(("StandardScaler", "MinMaxScaler", "MaxAbsScaler"), "scalers"),
    "PCA": "pca",
    "KMeans": "kmeans",
    "LogisticRegression": "logistic",
    "GaussianMixture": "mixture",
}


def plan(override: Override, model: Any, method: str) -> Callable[..., Any]:
    """A function with the parameters of stock's method. Raises `Declined` if it cannot be distributed."""
    if method in scores.METHODS:
        run = scores.plan(override.subject, model, method)
    elif "fit" not in method:
        run = functools.partial(queries.lazily, override.subject, method)
    elif override.name not in _FITTED_BY:
        raise Declined(f"only these are fitted in chunks: {', '.join(_FITTED_BY)}")
    elif has_callbacks(model):
        raise Declined("callbacks are given the whole data")
    else:
        module = importlib.import_module(f"{__name__}.{_FITTED_BY[override.name]}")
        run = module.plan(override.subject, model, method)
    return functools.partial(with_stock_errors, run)
