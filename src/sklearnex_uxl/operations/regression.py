"""The loss of a generalised linear model, or of Huber's regression, with its gradient."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation

LOSSES = "squared", "tweedie", "huber"


class Loss(NamedTuple):
    """Half the squared error, half Tweedie's deviance with the log link, or Huber's loss with its scale."""

    kind: str
    shape: float = 0.0  # Tweedie's power, or Huber's epsilon
    scale: float = 1.0


class RegressionSums(NamedTuple):
    """Weighted sums over rows, in float64. They are not finite where the loss overflows."""

    value: float
    by_scale: float  # the derivative by Huber's scale
    gradient: Array  # by the coefficients, and then by the intercept


@operation
def regression_loss(X: Array, y: Array, weights: Array | None, model: Array, loss: Loss) -> RegressionSums:
    """With no penalty, for dense or CSR X. The `model` holds the coefficients, and then the intercept."""
