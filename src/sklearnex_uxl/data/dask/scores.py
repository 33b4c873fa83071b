"""`score`, `aic` and `bic`: one pass, which brings back a few sums."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from sklearn.base import ClusterMixin, is_classifier, is_regressor
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sklearnex_uxl.data.chunks import ChunkedArray
from sklearnex_uxl.data.validation import chunked_weights
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.moments import ColumnMoments, column_moments
from sklearnex_uxl.stock.dask_guard import count_parameters

METHODS = ("score", "aic", "bic")


def require_additive(model: Any) -> None:
    if getattr(model, "scoring", None) not in (None, "accuracy", "warn") and hasattr(model, "Cs"):
        raise Declined("only accuracy is scored in chunks")


def _is_total(subject: type) -> bool:
    """Whether the score is a sum over the rows, and not their mean."""
    return issubclass(subject, ClusterMixin) or subject.__name__ == "KernelDensity"


def _own_score(X: Any, y: Any, weights: Array | None, subject: Any, model: Any) -> tuple[float, float]:
    """The chunk's weight, and its part of the total."""
    if not (weight := X.shape[0] if weights is None else weights.sum()):
        return 0.0, 0.0
    found = float(subject.score(model, X, y, **({} if weights is None else {"sample_weight": weights})))
    return weight, found if _is_total(subject) else weight * found


def _errors(X: Any, y: Any, weights: Array | None, model: Any) -> tuple[Array, ColumnMoments]:
    """Each target's weighted sum of squared errors, and its moments."""
    truth, predicted = (
        check_array(values, ensure_2d=False, dtype=np.float64).reshape(X.shape[0], -1)
        for values in (y, model.predict(X))
    )
    if truth.shape != predicted.shape:
        r2_score(truth, predicted)  # raises
    squares = np.square(truth - predicted) * (1 if weights is None else weights[:, None])
    return squares.sum(axis=0), column_moments(np.require(truth, None, ("A", "E")), weights)


def score(
    subject: type, method: str, model: Any, X: ChunkedArray, y: Any = None, sample_weight: Any = None
) -> float:
    check_is_fitted(model)
    if not (is_classifier(model) or is_regressor(model)):
        y = None
    elif y is None:
        raise ValueError("score requires y to be passed, but the target y is None")
    weights = None if sample_weight is None else chunked_weights(sample_weight, X)
    if is_regressor(model):
        errors, targets = X.reduce(_errors, y, weights, model)
        if len(X) < 2:
            return r2_score([0.0], [0.0])  # warns
        varies = targets.scatter > 0
        return float(np.where(varies, 1 - errors / np.where(varies, targets.scatter, 1), errors == 0).mean())
    weight, total = X.reduce(_own_score, y, weights, subject, model)
    if method != "score":
        return count_parameters(model) * (2 if method == "aic" else math.log(weight)) - 2 * total
    return float(total if _is_total(subject) else total / weight)
