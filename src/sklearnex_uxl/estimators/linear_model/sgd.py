"""SGDClassifier and SGDRegressor. Stock's methods run, with our descent, and the classes side by side."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.linear_model import SGDClassifier, SGDRegressor
from sklearn.utils import check_random_state

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.job_log import job_log
from sklearnex_uxl.estimators.linear_model import datasets
from sklearnex_uxl.estimators.linear_model.least_squares import (
    class_labels,
    class_scores,
    linear_map,
    linear_query,
)
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.solvers import RATES, Sgd, SgdModels, sgd
from sklearnex_uxl.stock import sgd as stock
from sklearnex_uxl.stock.solvers import overflow_error

_THRESHOLDS = {"hinge": 1.0, "squared_hinge": 1.0, "perceptron": 0.0}


def _check(model: Any, X: Any, y: Any, **others: Any) -> Task:
    if not stock.has_usual_loss(model):
        raise Declined("the loss is not one of scikit-learn's")
    if model.learning_rate not in RATES or (model.learning_rate == "optimal" and not model.alpha > 0):
        raise BadInput("the learning rate is not valid")
    if model.learning_rate.startswith("pa") and model.loss not in ("hinge", "epsilon_insensitive"):
        raise Declined("a passive-aggressive step needs the hinge or the insensitive loss")
    if max(model.max_iter, model.n_iter_no_change, model.average) >= 2**31:
        raise BadInput("a count is out of range")
    return task("sgd", X)


def _settings(model: Any, X: Array, most_epochs: int) -> Sgd:
    penalty = str(model.penalty).lower()
    return Sgd(
        loss="hinge" if model.loss == "perceptron" else model.loss,
        edge=_THRESHOLDS.get(model.loss, float(model.epsilon)),
        alpha=float(model.alpha),
        l1_ratio={"l1": 1.0, "l2": 0.0}.get(penalty, float(model.l1_ratio or 0)),
        shrinks=penalty in ("l2", "elasticnet"),
        truncates=penalty in ("l1", "elasticnet"),
        rate=model.learning_rate,
        eta0=stock.eta0_of(model),
        power=float(model.power_t),
        first_step=float(model.t_),
        intercept_rate=datasets.intercept_rate(X) * bool(model.fit_intercept),
        average_from=int(model.average),
        most_epochs=int(most_epochs),
        patience=int(model.n_iter_no_change),
        tolerance=-np.inf if model.tol is None else float(model.tol),
        shuffles=bool(model.shuffle),
        counts_penalty=stock.STOPS_BY_PENALISED_LOSS,
    )


def _require_fitting(X: Array, shape: tuple[int, ...], *coefficients: Array | None) -> None:
    for each in coefficients:
        is_array = type(each) is np.ndarray and each.flags.carray
        if each is not None and not (is_array and each.dtype == X.dtype and each.shape == shape):
            raise BadInput("the coefficients do not suit X")
    if issparse(X) and not (
        X.indices.dtype == np.int32 and X.indices.view(np.uint32).max(initial=0) < X.shape[1]
    ):
        raise BadInput("a sparse index is out of range")


def _intercepts(plain: Any, averaged: Any, axes: int) -> Array:
    both = np.c_[plain, np.zeros_like(plain) if averaged is None else averaged]
    if both.dtype.kind not in "fi" or np.ndim(plain) != axes or both.shape[1] != 2:
        raise BadInput("the intercepts are not real numbers")
    return both.astype(float)


def _train(X: Array, *problem: Any) -> Array:
    """Early stopping scores a copy of the estimator, which must round as in stock."""
    with current_call().suspending_patches():
        return sgd(X, *problem)


def _descend(*arguments: Any) -> tuple[Any, ...]:
    model, given = current_call().estimator, stock.descent_of(arguments)
    X, targets, weights, _ = datasets.contents(given.dataset)
    _require_fitting(X, X.shape[1:], given.coefficients, given.averages)
    with inputs.editable():
        settings = _settings(model, X, given.most_epochs)
        intercepts = _intercepts(given.intercept, given.average_intercept, 0)
    class_weights = np.array([[given.negative_weight, given.positive_weight]])
    averages = None if given.averages is None else given.averages[None]
    models = SgdModels(class_weights, np.array([given.seed]), given.coefficients[None], averages, intercepts)

    def score(_: int, intercept: float) -> float:
        return given.score(given.coefficients, intercept)

    if (epochs := _train(X, targets, weights, given.held_out, score, models, settings).item()) < 0:
        raise overflow_error(-epochs)
    intercept, average_intercept = intercepts[0].tolist()
    return given.coefficients, intercept, given.averages, average_intercept, epochs


def _labels(classes: Array, y: Array) -> Array:
    order = classes.argsort()
    labels = order[classes.searchsorted(y, sorter=order)]
    if not (classes[labels] == y).all():
        raise BadInput("a label is not among the classes")
    return labels


def _descend_by_class(model: Any, X: Array, y: Array, *rest: Any) -> None:
    weights, most_epochs = rest[-2:]
    with inputs.editable():
        coefficients, plain, averages, averaged = stock.class_models(model)
        classes, settings = len(model.classes_), _settings(model, X, most_epochs)
        _require_fitting(X, (classes, X.shape[1]), coefficients, averages)
        is_missing = coefficients is None or (model.average and averages is None)
        if is_missing or not model.intercept_.flags.writeable:
            raise BadInput("the coefficients do not suit X")
        intercepts, labels = _intercepts(plain, averaged, 1).reshape(classes, 2), _labels(model.classes_, y)
    held_out = stock.validation_rows(model, y, weights)
    seeds = stock.class_seeds(check_random_state(model.random_state), classes)
    score = stock.class_scorer(model, coefficients, held_out, X, labels, weights)
    class_weights = np.c_[np.ones(classes), stock.class_weights(model)]
    models = SgdModels(class_weights, np.array(seeds), coefficients, averages, intercepts)
    with job_log(model.verbose, model.n_jobs, classes):
        epochs = _train(X, labels, weights, held_out, score, models, settings)
    if averaged is not None:
        averaged[epochs > 0] = intercepts[epochs > 0, 1]
    if epochs.min() < 0:
        raise overflow_error(-epochs.min())
    stock.finish_classes(model, intercepts[:, 0], int(epochs.max()), X.shape[0])


def _predict_values(model: Any, X: Any) -> Array:
    return linear_map(model, X).reshape(-1)


_SEAMS = (datasets.SEAM, *(Seam(target, _descend) for target in stock.DESCENTS))
_CLASS_SEAMS = (*_SEAMS, Seam(stock.ONE_VS_REST, _descend_by_class))

OVERRIDES = (
    *(
        Override(subject, method, _check, seams=seams, accepts=MATRICES)
        for subject, seams in ((SGDClassifier, _CLASS_SEAMS), (SGDRegressor, _SEAMS))
        for method in ("fit", "partial_fit")
    ),
    linear_query(SGDClassifier, "decision_function", class_scores, "predict_proba", "predict_log_proba"),
    linear_query(SGDClassifier, "predict", class_labels, "score"),
    linear_query(SGDRegressor, "predict", _predict_values, "score"),
)
