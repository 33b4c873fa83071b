"""The binary logistic loss."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, column, matrix
from onedal_bindings._library import extension, target


class LogLoss(NamedTuple):
    value: float
    gradient: Floats  # by the coefficients, and then by the intercept


def log_loss(
    X: Floats, labels: NDArray[Any], coefficients: Floats, intercept: float, *, threads: int | None = None
) -> LogLoss:
    """The mean log-loss of the scores ``X @ coefficients + intercept`` for labels of 0 and 1.

    The value is taken from rounded probabilities, so it is inexact where a row's score is far on the
    wrong side. NaN and infinity in X spread to the gradient.
    """
    X = matrix("X", X)
    classes = column("labels", labels, len(X), np.dtype(np.float64))
    if not ((classes == 0) | (classes == 1)).all():
        raise ValueError("labels must be 0 or 1")
    parameters = np.vstack(
        [
            column("intercept", np.array([intercept]), 1, X.dtype),
            column("coefficients", coefficients, X.shape[1], X.dtype),
        ]
    )
    value, gradient = np.empty((1, 1), X.dtype), np.empty_like(parameters)
    extension().log_loss(target(threads), X, classes.astype(np.int32), parameters, value, gradient)
    return LogLoss(float(value[0, 0]), np.roll(gradient[:, 0], -1))
