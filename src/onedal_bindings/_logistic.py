"""The multinomial logistic loss."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, column, matrix
from onedal_bindings._library import extension, target


class LogLoss(NamedTuple):
    value: float
    gradient: Floats  # by the coefficients, and then by the intercept


def cross_entropy(
    X: Floats, labels: NDArray[Any], coefficients: Floats, intercepts: Floats, *, threads: int | None = None
) -> LogLoss:
    """The mean log-loss of the softmax of ``X @ coefficients.T + intercepts``, for labels from 0.

    The gradient has a row for each class. In the value, a row's loss is cut off at about 75 in float32, and
    650 in float64. NaN and infinity in X spread to the gradient.
    """
    X = np.ascontiguousarray(matrix("X", X))
    coefficients, classes = (
        matrix("coefficients", coefficients, like=X),
        column("labels", labels, len(X), X.dtype),
    )
    count = len(coefficients)
    if count < 2 or classes.min() < 0 or classes.max() >= count or (classes != np.rint(classes)).any():
        raise ValueError("labels must be whole numbers below the number of classes, which must be 2 or more")
    parameters = np.ascontiguousarray(
        np.hstack([column("intercepts", intercepts, count, X.dtype), coefficients])
    )
    if count == 2:  # oneDAL wants three classes, so it gets one that no row can have
        parameters = np.vstack([parameters, parameters[:1]])
        parameters[2, 0] -= 1e3 + abs(parameters[2, 0]) / 1024
    gradient = np.empty_like(parameters)
    value = extension().cross_entropy(target(threads), X, classes, parameters, gradient)
    return LogLoss(value, np.roll(gradient[:count], -1, axis=1))
