"""SGD's private steps and state, and how they differ between releases."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import SGDClassifier

from sklearnex_uxl.stock.solvers import dataset_seed
from sklearnex_uxl.stock.version import RELEASE

_HOME = "sklearn.linear_model._stochastic_gradient"
DESCENTS = f"{_HOME}:_plain_sgd32", f"{_HOME}:_plain_sgd64"
ONE_VS_REST = f"{_HOME}:BaseSGDClassifier._fit_multiclass"

STOPS_BY_PENALISED_LOSS = RELEASE >= (1, 8)
_LOSSES = dict(SGDClassifier.loss_functions)


class Descent(NamedTuple):
    """Those arguments of one descent that are not the estimator's parameters."""

    coefficients: Any
    intercept: float
    averages: Any
    average_intercept: float
    dataset: Any
    held_out: Any
    score: Any
    most_epochs: int
    seed: int
    positive_weight: float
    negative_weight: float


def descent_of(arguments: tuple[Any, ...]) -> Descent:
    own = arguments if RELEASE >= (1, 8) else arguments[:7] + arguments[8:]  # a C followed alpha
    return Descent(*(own[at] for at in (0, 1, 2, 3, 8, 9, 11, 13, 18, 19, 20)))


def has_usual_loss(model: Any) -> bool:
    return model.loss in _LOSSES and model.loss_functions.get(model.loss) == _LOSSES[model.loss]


def eta0_of(model: Any) -> float:
    """It also bounds a passive-aggressive step."""
    return 1.0 if RELEASE < (1, 8) and model.learning_rate in ("pa1", "pa2") else float(model.eta0)


def class_models(model: Any) -> tuple[Any, Any, Any, Any]:
    """The arrays that training updates: coefficients and intercepts, and their averages or ``None``."""
    if not model.average:
        return model.coef_, model.intercept_, None, None
    return model._standard_coef, model._standard_intercept, model._average_coef, model._average_intercept


def class_weights(model: Any) -> Any:
    return model._expanded_class_weight


def validation_rows(model: Any, y: Any, weights: Any) -> Any:
    return model._make_validation_split(y, sample_mask=weights > 0)


def class_seeds(source: np.random.RandomState, classes: int) -> list[int]:
    """The seed of each class's shuffles."""
    own, seeds = np.random.RandomState(0), []
    for seed in source.randint(2**31 - 1, size=classes):
        own.seed(seed)
        dataset_seed(own)
        seeds.append(own.randint(2**31 - 1))
    return seeds


def class_scorer(
    model: Any, coefficients: Any, held_out: Any, X: Any, labels: Any, weights: Any
) -> Callable[[int, float], float]:
    """Takes a class and its intercept, and scores its row of `coefficients` on the rows that are held out."""
    scorer = model._make_validation_score_cb(held_out, X, labels, weights, classes=np.array([-1, 1], X.dtype))
    held_labels, targets = labels[held_out], np.array([0 if model.loss == "log_loss" else -1, 1], X.dtype)

    def score(label: int, intercept: float) -> float:
        scorer.y_val = targets.take(held_labels == label)
        return scorer(coefficients[label], intercept)

    return score


def finish_classes(model: Any, intercepts: Any, epochs: int, rows: int) -> None:
    """Advance the count of steps, and show the averages once they have begun."""
    model.intercept_[:] = intercepts
    model.t_, model.n_iter_ = model.t_ + epochs * rows, epochs
    if model.average and model.t_ - 1 >= model.average:
        model.coef_, model.intercept_ = model._average_coef, model._average_intercept
    elif model.average:
        model.coef_, model._standard_intercept = model._standard_coef, model.intercept_
