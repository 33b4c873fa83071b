"""Prediction from a linear model."""

from __future__ import annotations

import numpy as np

from onedal_bindings._arguments import Floats, column, matrix
from onedal_bindings._library import extension, target


def linear_predict(
    X: Floats, coefficients: Floats, intercepts: Floats, *, threads: int | None = None
) -> Floats:
    """``X @ coefficients.T + intercepts``, in the dtype of X. NaN and infinity in X spread to the result."""
    X = matrix("X", X)
    coefficients = matrix("coefficients", coefficients, like=X)
    packed = np.hstack([column("intercepts", intercepts, len(coefficients), X.dtype), coefficients])
    out = np.empty((len(X), len(packed)), X.dtype)
    extension().linear_predict(target(threads), X, np.ascontiguousarray(packed), out)
    return out
