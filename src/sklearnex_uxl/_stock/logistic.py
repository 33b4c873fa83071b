"""The objective that LogisticRegression's solvers call, and what differs between releases."""

from __future__ import annotations

from typing import Any

from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss
from sklearn.utils.class_weight import compute_class_weight

from sklearnex_uxl._stock.version import RELEASE

OBJECTIVE = "sklearn.linear_model._linear_loss:LinearModelLoss"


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
