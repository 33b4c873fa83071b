"""The objective that LogisticRegression's solvers call, and what differs between releases."""

from __future__ import annotations

from typing import Any

from sklearn._loss.loss import HalfBinomialLoss, HalfMultinomialLoss

OBJECTIVE = "sklearn.linear_model._linear_loss:LinearModelLoss"


def outputs(objective: Any) -> int | None:
    """How many scores the objective gives a row, or ``None`` if its loss is not the logistic one."""
    loss = objective.base_loss
    return {HalfBinomialLoss: 1, HalfMultinomialLoss: loss.n_classes}.get(type(loss))


def has_default_link(model: Any) -> bool:
    """Whether probabilities are the sigmoid for two classes, and the softmax for more."""
    # This can go when 1.8, which dropped `multi_class`, is the oldest release that is supported.
    if not hasattr(model, "multi_class"):
        return True
    if model.multi_class in ("auto", "deprecated"):
        return len(model.classes_) <= 2 or model.solver != "liblinear"
    return (model.multi_class == "multinomial") == (len(model.classes_) > 2)
