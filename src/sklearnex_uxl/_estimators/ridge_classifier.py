"""RidgeClassifier. Stock validates and encodes the classes, and Ridge's solver does the rest."""

from __future__ import annotations

from typing import Any

from sklearn.linear_model import RidgeClassifier

from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators import inputs
from sklearnex_uxl._estimators.least_squares import check_class_scores, check_fit, class_scores, solve_ridge
from sklearnex_uxl._operations.contract import Array
from sklearnex_uxl._stock import least_squares as stock


def _solve(model: Any, X: Array, y: Array, sample_weight: Array | None = None) -> Any:
    # Only now is the number of classes known.
    check_fit(model, X, y)
    return solve_ridge(model, inputs.as_floats(X), y, sample_weight)


OVERRIDES = (
    Override(
        RidgeClassifier, "fit", check_fit, seams=(Seam(stock.RIDGE_SOLVER, _solve),), skips=stock.FIT_SKIPS
    ),
    Override(RidgeClassifier, "decision_function", check_class_scores, class_scores),
    Override(RidgeClassifier, "predict", check_class_scores, serves=("score",)),
)
