"""`score`, `aic` and `bic`: one pass, which brings back a few sums."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import r2_score
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.moments import ColumnMoments, column_moments
from sklearnex_uxl._stock.gathering import count_parameters

METHODS = ("score", "aic", "bic")


def _data(model: Any, X: Any, y: Any, sample_weight: Any) -> Data:
    check_is_fitted(model)
    if y is None and (is_classifier(model) or is_regressor(model)):
        raise ValueError("score requires y to be passed, but the target y is None")
    return Data.as_given(model, X, y, sample_weight)


def _weighted_score(subject: Any, model: Any, chunk: Chunk) -> tuple[float, float]:
    """The chunk's own score times its weight, and that weight."""
    if chunk.weights is None:
        return chunk.X.shape[0] * float(subject.score(model, chunk.X, chunk.y)), chunk.X.shape[0]
    if not (weight := chunk.weights.sum()):
        return 0.0, 0.0
    return weight * subject.score(model, chunk.X, chunk.y, sample_weight=chunk.weights), weight


def _mean_of(subject: type, model: Any, data: Data) -> float:
    total, weight = data.reduce(functools.partial(_weighted_score, subject, model))
    return float(total / weight)


def _accuracy(subject: type, model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    return _mean_of(subject, model, _data(model, X, y, sample_weight))


def _likelihood(subject: type, model: Any, X: Any, y: Any = None) -> float:
    return _mean_of(subject, model, _data(model, X, None, None))


def _criterion(subject: type, method: str, model: Any, X: Any) -> float:
    likelihood = _mean_of(subject, model, data := _data(model, X, None, None)) * len(data)
    return count_parameters(model) * (2 if method == "aic" else math.log(len(data))) - 2 * likelihood


def _own_score(subject: Any, model: Any, chunk: Chunk) -> float:
    if chunk.weights is not None and not chunk.weights.any():
        return 0.0
    return subject.score(model, chunk.X, sample_weight=chunk.weights)


def _negative_inertia(subject: type, model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    return _data(model, X, None, sample_weight).reduce(functools.partial(_own_score, subject, model))


def _errors(model: Any, chunk: Chunk) -> tuple[Array, ColumnMoments]:
    """Each target's weighted sum of squared errors, and its moments."""
    truth, predicted = (
        check_array(values, ensure_2d=False, dtype=np.float64).reshape(chunk.X.shape[0], -1)
        for values in (chunk.y, model.predict(chunk.X))
    )
    if truth.shape != predicted.shape:
        r2_score(truth, predicted)  # raises
    squares = np.square(truth - predicted)
    if chunk.weights is not None:
        squares *= chunk.weights[:, None]
    return squares.sum(axis=0), column_moments(truth, chunk.weights)


def _determination(model: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    data = _data(model, X, y, sample_weight)
    errors, targets = data.reduce(functools.partial(_errors, model))
    if len(data) < 2:
        return r2_score([0.0], [0.0])  # warns
    varies = targets.scatter > 0
    return float(np.where(varies, 1 - errors / np.where(varies, targets.scatter, 1), errors == 0).mean())


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    if method != "score":
        return functools.partial(_criterion, subject, method)
    if is_regressor(model):
        return _determination
    if not is_classifier(model):
        return functools.partial(_negative_inertia if subject.__name__ == "KMeans" else _likelihood, subject)
    if subject.__name__ == "LogisticRegressionCV" and model.scoring not in (None, "accuracy", "warn"):
        raise Declined("only accuracy is scored in chunks")
    return functools.partial(_accuracy, subject)
