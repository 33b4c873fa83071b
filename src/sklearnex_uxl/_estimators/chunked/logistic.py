"""LogisticRegression. Stock's fit runs on a few made-up rows for each class, which carry the class's weight.

It checks the parameters, drives its solver, warns and sets the attributes. Each value of the objective that
it asks for is a pass over the real rows.
"""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._estimators.logistic import check_solver
from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.logistic import LossSums, logistic_curvature, logistic_loss
from sklearnex_uxl._stock import logistic as stock

# With fewer rows for each class, stock warns that y may be a regression's target.
_ROWS_PER_CLASS = 2


@dataclass(frozen=True)
class _Census:
    """The labels in order, and the rows and weight of each."""

    classes: Array
    counts: Array
    weights: Array

    def merge(self, other: _Census) -> _Census:
        classes, places = np.unique(np.concatenate([self.classes, other.classes]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts]))
        return _Census(classes, counts, np.bincount(places, np.concatenate([self.weights, other.weights])))


def _labels(y: Any) -> tuple[Array, Any]:
    """Labels as stock reads them, and the index that spreads them over the rows. pandas finds it fastest."""
    if not hasattr(y, "iloc"):
        return np.ravel(y), slice(None)
    codes, labels = (y if y.ndim == 1 else y.iloc[:, 0]).factorize(use_na_sentinel=False)
    return column_or_1d(labels.to_series()), codes


def _census(chunk: Chunk) -> _Census:
    labels, spread = _labels(chunk.y)
    assert_all_finite(labels, input_name="y", estimator_name=chunk.owner)
    classes, places = np.unique(labels, return_inverse=True)
    check_classification_targets(np.repeat(classes, _ROWS_PER_CLASS))
    members: Array = places[spread]
    return _Census(classes, np.bincount(members), np.bincount(members, chunk.weights))


class _Objective(NamedTuple):
    classes: Array
    factors: Array | None  # each class's weight
    dtype: Any  # the solver's

    def _read(self, chunk: Chunk) -> tuple[Array, Array, Array | None]:
        labels, spread = _labels(chunk.y)
        places, weights = np.asarray(np.searchsorted(self.classes, labels))[spread], chunk.weights
        if self.factors is not None:
            weights = self.factors[places] * (1 if weights is None else weights)
        weights = None if weights is None else weights.astype(self.dtype, copy=False)
        return chunk.X.astype(self.dtype, copy=False), places, weights

    def loss(self, targets: Array, model: Array, chunk: Chunk) -> LossSums:
        X, places, weights = self._read(chunk)
        return logistic_loss(X, targets[places], weights, model)

    def curvature(self, model: Array, direction: Array, chunk: Chunk) -> Array:
        X, _, weights = self._read(chunk)
        return logistic_curvature(X, weights, model, direction)


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    data = Data.for_fit(model, X, y, sample_weight)
    census, factors, passes = data.reduce(_census), None, 0
    if model.class_weight is not None:
        factors = stock.class_factors(model.class_weight, census.classes, census.counts, census.weights)
    few = len(data) < _ROWS_PER_CLASS * len(census.classes)
    repeats = census.counts.astype(int) if few else np.full(len(census.classes), _ROWS_PER_CLASS)
    shares = census.weights * (1 if factors is None else factors) / repeats

    def loss(rows: Array, labels: Array, weights: Array, point: Array) -> LossSums:
        nonlocal passes
        passes += 1
        objective, targets = _Objective(census.classes, factors, rows.dtype), labels[repeats.cumsum() - 1]
        return data.reduce(functools.partial(objective.loss, targets, point))

    def curvature(rows: Array, weights: Array, point: Array, direction: Array) -> Array:
        objective = _Objective(census.classes, factors, rows.dtype)
        return data.reduce(functools.partial(objective.curvature, point, direction))

    data.call.substitutes.update(logistic_loss=loss, logistic_curvature=curvature)
    twin, rows = copy.copy(model), np.zeros((repeats.sum(), data.columns), data.dtype)
    twin.class_weight = None
    with joblib.parallel_config(backend="sequential"):
        data.call.original(twin, rows, np.repeat(census.classes, repeats), np.repeat(shares, repeats))
    if not passes:
        raise Declined("stock's solver did not reach the objective that is distributed")
    vars(model).update(vars(twin), class_weight=model.class_weight)
    return model


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    check_solver(model)
    if stock.balances_each_class_apart(model):
        raise Declined("class_weight='balanced' is not supported with multi_class='ovr'")
    return _fit
