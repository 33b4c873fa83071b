"""LogisticRegression's fit where the labels lie in chunks, and so stock's cannot encode them."""

from __future__ import annotations

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.linear_model.logistic_objective import Objective
from sklearnex_uxl.operations.contract import Array, BadInput
from sklearnex_uxl.operations.stand_in import NeedsHost
from sklearnex_uxl.stock import logistic as stock


class _Census(NamedTuple):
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


def _census(y: Any, weights: Array | None, owner: str) -> _Census:
    labels, spread = _labels(y)
    assert_all_finite(labels, input_name="y", estimator_name=owner)
    classes, places = np.unique(labels, return_inverse=True)
    check_classification_targets(np.repeat(classes, 2))  # with fewer of each, it takes y for a regression's
    members: Array = places[spread]
    return _Census(classes, np.bincount(members), np.bincount(members, weights))


def _by_class(y: Any, classes: Array, table: Array, weights: Array | None = None) -> Array:
    """The table's entry for each row's class, times its weight."""
    labels, spread = _labels(y)
    found = table[np.searchsorted(classes, labels)][spread]
    return found if weights is None else found * weights


def fit_in_chunks(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    # Stock's fit checks the parameters and warns about them, and stops where it asks for the values of X.
    with suppress(NeedsHost):
        current_call().original(model, X, y)
    X = inputs.training_pair(model, X, y, dtype=stock.solver_dtype(model))[0]
    weights, form = inputs.row_weights(sample_weight, X), np.empty(0, X.dtype)
    classes, counts, sizes = y.reduce(_census, weights, type(model).__name__)
    if 2 * len(classes) > counts.sum():  # for its warning
        check_classification_targets(np.repeat(classes, counts.astype(int)))
    if len(classes) < 2:
        raise BadInput("there is one class") from stock.one_class_error(classes[0])
    if model.class_weight is not None:
        factors = stock.class_factors(model.class_weight, classes, counts, sizes).astype(X.dtype)
        weights, sizes = y.map(_by_class, classes, factors, weights, form=form), sizes * factors
    total, models = float(sizes.sum()), stock.class_targets(model, len(classes))
    starts = stock.warm_starts(model, len(classes), X.shape[1], X.dtype)
    found, steps = [], []
    for targets, start in zip(models, np.split(starts, len(models)), strict=True):
        labels = y.map(_by_class, classes, targets.astype(X.dtype), form=form)
        coef, taken = stock.minimise(model, Objective(X, labels, weights, len(start), total), start.T.ravel())
        found.append(coef.reshape(-1, len(start)).T)
        steps.append(taken)
    coefficients = np.vstack(found)[-1 if len(classes) == 2 else 0 :].astype(X.dtype)
    model.classes_, model.n_iter_ = classes, np.array(steps, np.int32)
    model.coef_, model.intercept_ = coefficients[:, : X.shape[1]], coefficients[:, -1]
    if not model.fit_intercept:
        model.intercept_ = np.zeros(len(coefficients), stock.zero_intercept_dtype(X.dtype))
    return model
