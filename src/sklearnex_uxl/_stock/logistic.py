"""The objective that LogisticRegression's solvers call, and what differs between releases."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.utils.class_weight import compute_class_weight

from sklearnex_uxl._stock.version import RELEASE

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
