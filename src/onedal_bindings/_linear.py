"""The sums that train a linear model, and its predictions."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from onedal_bindings._arguments import Floats, column, matrix
from onedal_bindings._library import extension, target


class NormalEquations(NamedTuple):
    """For ``A = [X, 1]``: ``A.T @ A``, and ``Y.T @ A``."""

    gram: Floats
    products: Floats


def normal_equations(X: Floats, Y: Floats, *, threads: int | None = None) -> NormalEquations:
    """One pass, in float64: in float32 oneDAL's running sums are a hundredth off after a million rows.

    NaN and infinity spread to the result.
    """
    X, dtype = matrix("X", X), np.float64
    if len(matrix("Y", Y)) != len(X):
        raise ValueError(f"Y has {len(Y)} rows, and X has {len(X)}")
    with np.errstate(over="ignore"):
        Y, width = np.require(Y, dtype, ["C", "A", "E"]), X.shape[1] + 1
    gram, products = np.empty((width, width), dtype), np.empty((Y.shape[1], width), dtype)
    extension().normal_equations(target(threads), X, Y, gram, products)
    return NormalEquations(np.tril(gram) + np.tril(gram, -1).T, products)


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
