"""The objective that LogisticRegression's solvers call, and what differs between releases."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize
from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.linear_model._logistic import _LOGISTIC_SOLVER_CONVERGENCE_MSG
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.optimize import _check_optimize_result, _newton_cg

from sklearnex_uxl.stock.frames import from_stock
from sklearnex_uxl.stock.version import RELEASE

OBJECTIVE = "sklearn.linear_model._linear_loss:LinearModelLoss"


def as_called(step: Callable[..., Any]) -> Callable[..., Any]:
    """A step of the objective, for this release. Before 1.10 no L1 strength follows the weights."""

    @functools.wraps(step)
    def without_l1(*args: Any, **kwargs: Any) -> Any:
        return step(*args[:5], 0.0, *args[5:], **kwargs) if len(args) > 5 else step(*args, **kwargs)

    return step if RELEASE >= (1, 10) else without_l1


def solver_of(model: Any) -> Any:
    """The solver, or the family of solvers, that the model will use."""
    if RELEASE < (1, 10) or model.solver != "auto":
        return model.solver
    return "newton-cd" if np.any(getattr(model, "l1_ratios", getattr(model, "l1_ratio", 0))) else "lbfgs"


def outputs(objective: Any) -> int | None:
    """How many scores the objective gives a row, or ``None`` if its loss is not the logistic one."""
    loss = objective.base_loss
    return {HalfBinomialLoss: 1, HalfMultinomialLoss: loss.n_classes}.get(type(loss))


def class_factors(class_weight: Any, classes: Any, counts: Any, weights: Any) -> Any:
    """What `class_weight` multiplies each class's rows by, given their number and their total weight."""
    if class_weight != "balanced":
        return compute_class_weight(class_weight, classes=classes, y=classes)
    sizes = weights if RELEASE >= (1, 7) else counts
    return sizes.sum() / (len(classes) * sizes)


def balances_each_class_apart(model: Any) -> bool:
    # This can go when 1.8, which dropped `multi_class`, is the oldest release that is supported.
    return getattr(model, "multi_class", None) == "ovr" and model.class_weight == "balanced"


def has_default_link(model: Any) -> bool:
    """Whether probabilities are the sigmoid for two classes, and the softmax for more."""
    # This can go when 1.8, which dropped `multi_class`, is the oldest release that is supported.
    if not hasattr(model, "multi_class"):
        return True
    if model.multi_class in ("auto", "deprecated"):
        return len(model.classes_) <= 2 or model.solver != "liblinear"
    return (model.multi_class == "multinomial") == (len(model.classes_) > 2)


def solver_dtype(model: Any) -> Any:
    """What a fit validates X as."""
    return np.float64 if RELEASE < (1, 9) and model.solver == "lbfgs" else [np.float64, np.float32]


def zero_intercept_dtype(dtype: Any) -> Any:
    return dtype if RELEASE >= (1, 8) else np.float64


def one_class_error(label: Any) -> ValueError:
    """Its text, which users' programs match."""
    return ValueError(
        "This solver needs samples of at least 2 classes in the data, but the data contains only one class: "
        + (str(label) if RELEASE >= (1, 10) else repr(label))
    )


def _is_softmax(model: Any, classes: int) -> bool:
    way = getattr(model, "multi_class", "auto")
    return way == "multinomial" or (classes > 2 and way != "ovr")


def class_targets(model: Any, classes: int) -> Any:
    """A row for each model that is solved apart, which holds each class's target."""
    return np.arange(classes)[None] if _is_softmax(model, classes) else np.eye(classes)[classes == 2 :]


def warm_starts(model: Any, classes: int, columns: int, dtype: Any) -> Any:
    """A row of coefficients, and then the intercept if there is one, for each score that is solved for."""
    starts = np.zeros((1 if classes == 2 else classes, columns + bool(model.fit_intercept)), dtype)
    if model.warm_start and hasattr(model, "coef_"):
        if model.coef_.shape != (wanted := (len(starts), columns)):
            raise ValueError(f"Initialization coef is of shape {model.coef_.shape}, expected shape {wanted}")
        starts[:, :columns] = model.coef_
        starts[:, columns:] = model.intercept_[:, None]
    return np.vstack([-starts, starts]) if classes == 2 and _is_softmax(model, classes) else starts


def minimise(model: Any, objective: Any, start: Any) -> tuple[Any, int]:
    """The model's solver on our objective, with stock's settings and warnings. Returns the steps too."""
    if getattr(model, "penalty", "") is None:
        strength = 0.0
    elif isinstance(model.C, str):  # since 1.10
        strength = model.alpha / objective.total_weight
    else:
        strength = 1 / (model.C * objective.total_weight)
    if model.solver == "newton-cg":
        parts = (lambda *at, part=part: objective.loss_gradient(*at)[part] for part in range(2))
        hessian = objective.gradient_hessian_product
        return _newton_cg(
            hessian, *parts, start, (strength,), model.tol, model.max_iter, verbose=model.verbose
        )
    options = {"maxiter": model.max_iter, "maxls": 50, "gtol": model.tol, "ftol": 64 * np.finfo(float).eps}
    found = optimize.minimize(objective.loss_gradient, start, (strength,), "L-BFGS-B", True, options=options)
    advice = _LOGISTIC_SOLVER_CONVERGENCE_MSG
    return found.x, from_stock(_check_optimize_result, "lbfgs", found, model.max_iter, advice)
