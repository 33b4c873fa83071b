"""The objectives that generalised linear models and HuberRegressor give to L-BFGS."""

from __future__ import annotations

from typing import Any

from sklearn._loss import loss

GLM_OBJECTIVE = "sklearn.linear_model._linear_loss:LinearModelLoss.loss_gradient"
HUBER_OBJECTIVE = "sklearn.linear_model._huber:_huber_loss_and_gradient"


def glm_loss(objective: Any) -> tuple[str, float] | None:
    """The kind of loss and its power, or ``None`` if it is another than the operation's."""
    base = objective.base_loss
    kind, power = type(base), float(getattr(base.closs, "power", 0))
    if kind is loss.HalfTweedieLossIdentity and power == 0:
        return "squared", 0.0
    powers = {loss.HalfPoissonLoss: 1.0, loss.HalfGammaLoss: 2.0, loss.HalfTweedieLoss: power}
    return ("tweedie", powers[kind]) if kind in powers else None
