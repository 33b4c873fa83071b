"""The logistic loss of a linear model, its derivatives, and its probabilities.

A model is a float64 matrix with a row for each column of X and then one of intercepts. It has one
column for the binary loss, and otherwise one for each class. X is dense or CSR. Labels, which count
from zero, and weights have the dtype of X.
"""

from __future__ import annotations

from dataclasses import dataclass

from sklearnex_uxl.operations.contract import Array, reduction, row_wise


@dataclass(frozen=True)
class LossSums:
    """Weighted sums over rows, in float64: a value, and its gradient in the shape of the model."""

    value: float
    gradient: Array

    def merge(self, other: LossSums) -> LossSums:
        """The sums over both parts' rows."""
        return LossSums(self.value + other.value, self.gradient + other.gradient)


@reduction("labels", "weights")
def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    """The loss and its gradient, with no penalty. Raises `NotFinite` unless they are finite.

    Traits: ``weighted``.
    """


@reduction("weights")
def logistic_curvature(X: Array, weights: Array | None, model: Array, direction: Array) -> Array:
    """The loss's Hessian at `model` times `direction`, in the shape of both. Results for chunks add.

    It never declines, since a solver cannot change hands inside a step: overflow gives NaN.
    """


@row_wise()
def class_probabilities(scores: Array) -> Array:
    """Each row's softmax. A single column of scores gives one less its sigmoid, and its sigmoid."""


@row_wise()
def best_classes(scores: Array) -> Array:
    """The column of each row's largest score, and the first of those that tie. Scores are finite."""
