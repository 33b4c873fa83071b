"""RidgeClassifier. Stock validates and encodes the classes, and Ridge's solver does the rest."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import RidgeClassifier

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import require_gain
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.linear_model.least_squares import (
    check_fit,
    class_scores,
    count_targets,
    linear_query,
    solve_ridge,
)
from sklearnex_uxl.estimators.roots import require_room_for_scatter
from sklearnex_uxl.operations.contract import Array, BadInput, Task
from sklearnex_uxl.operations.logistic import best_classes
from sklearnex_uxl.stock import least_squares as stock


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    inputs.require_whole(X, "stock encodes the classes in memory")
    return check_fit(model, X, y)


def _solve(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> Any:
    # Only now is the number of classes known.
    if not issparse(X):
        require_room_for_scatter(len(X), X.shape[1] + count_targets(y))
    require_gain("RidgeClassifier.fit", X, targets=count_targets(y))
    return solve_ridge(model, inputs.as_floats(X), y, sample_weight)


def _predict(model: Any, X: Any) -> Array:
    if (encoder := stock.label_encoder_of(model)) is None:
        raise BadInput("the model is not fitted")
    scores = class_scores(model, X)
    if encoder.y_type_.startswith("multilabel"):
        return encoder.inverse_transform(np.where(scores > 0, 1, -1))
    if scores.ndim == 1:
        return np.take(model.classes_, (scores > 0).astype(np.intp), axis=0)
    best = scores.argmax(axis=1) if isinstance(scores, np.ndarray) else best_classes(scores)
    return np.take(model.classes_, best, axis=0)


OVERRIDES = (
    Override(RidgeClassifier, "fit", _check_fit, seams=(Seam(stock.RIDGE_SOLVER, _solve),), accepts=MATRICES),
    linear_query(RidgeClassifier, "decision_function", class_scores),
    linear_query(RidgeClassifier, "predict", _predict, "score"),
)
