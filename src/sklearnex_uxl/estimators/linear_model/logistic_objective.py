"""The penalised logistic loss and its derivatives, in the form that scikit-learn's solvers take."""

from __future__ import annotations

import weakref
from collections.abc import Callable

import numpy as np

from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.logistic import LossSums, logistic_curvature, logistic_loss


class Objective:
    """On one training set. It keeps its last sums, since Newton's method asks thrice about each point."""

    def __init__(self, X: Array, y: Array, weights: Array | None, outputs: int, total_weight: float) -> None:
        # A fold's copy of the data must be free to go before the next is made.
        self.X, self.y, self.weights = weakref.ref(X), y, weights
        self.columns, self.outputs, self.dtype = X.shape[1], outputs, X.dtype
        if not 0 < total_weight < np.inf:
            raise Declined("the weights do not have a positive, finite sum")
        self.total_weight = total_weight
        self.last: tuple[Array, LossSums] | None = None

    def model(self, coef: Array) -> Array:
        """A solver's vector as the operations' matrix, in memory of its own."""
        model = np.zeros((self.columns + 1, self.outputs))
        model.ravel()[: coef.size] = coef
        return model

    def sums(self, coef: Array) -> LossSums:
        model = self.model(coef)
        if self.last is None or not np.array_equal(self.last[0], model):
            self.last = model, logistic_loss(self.X(), self.y, self.weights, model)
        return self.last[1]

    def penalised(self, summed: Array, coef: Array, strength: float) -> Array:
        """The mean of a derivative that is `summed` over rows, with the penalty's, as a solver's vector."""
        result, slopes = summed.ravel()[: coef.size] / self.total_weight, slice(self.columns * self.outputs)
        result[slopes] += strength * coef[slopes]
        return result.astype(coef.dtype, copy=False)

    def loss_gradient(self, coef: Array, strength: float) -> tuple[float, Array]:
        sums, slopes = self.sums(coef), coef[: self.columns * self.outputs]
        # Rounded as stock's is: L-BFGS takes a loss that no longer changes for convergence.
        mean = float(self.dtype.type(sums.value / self.total_weight))
        value = mean + float(0.5 * strength * np.einsum("i,i", slopes, slopes))
        return value, self.penalised(sums.gradient, coef, strength)

    def gradient_hessian_product(
        self, coef: Array, strength: float
    ) -> tuple[Array, Callable[[Array], Array]]:
        X, model = self.X(), self.model(coef)

        def times(direction: Array) -> Array:
            product = logistic_curvature(X, self.weights, model, self.model(direction))
            return self.penalised(product, direction, strength)

        return self.penalised(self.sums(coef).gradient, coef, strength), times
