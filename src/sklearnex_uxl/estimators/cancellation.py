"""Whether float32 arithmetic spoils a prediction, as it does where the data lies far from zero.

Such a call is taken at any size, so that a row's answer does not depend on its batch. The looks that decide
for a small call cost a microsecond or two, and raise nothing: a damaged model is stock's to refuse.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg.blas import sdot

from sklearnex_uxl.operations.contract import Array

_ARRAYS = (np.ndarray, np.memmap)
# How many times a sum its terms may be before they cost it more than a digit or two.
_MOST_FOR_SCORES, _MOST_FOR_PREDICTIONS = 64, 32
_SAMPLED_ROWS = 8
_FEW_PRODUCTS = 20_000  # take less time in float64 than a look at their terms


def spoils_scores(model: Any, X: Any) -> bool:
    """For a PCA. Stock projects X and the mean apart, and then subtracts."""
    try:
        if model.components_.dtype.type is not np.float32:
            return False
        if type(model.mean_) not in _ARRAYS:
            return False
        distance = float(np.vdot(model.mean_, model.mean_))
        return distance > _MOST_FOR_SCORES**2 * float(model.explained_variance_[-1])
    except (AttributeError, LookupError, TypeError, ValueError):
        return False


def may_spoil_predictions(model: Any, X: Any) -> bool:
    """For a linear model, which does not know its data's spread. So X's first answer stands for that."""
    if type(X) not in _ARRAYS or X.dtype.type is not np.float32:
        return False
    try:
        coefficients, intercept, row = model.coef_, model.intercept_, X[0]
        if type(coefficients) not in _ARRAYS or coefficients.dtype.type is not np.float32:
            return False
        if coefficients.ndim == 2:
            coefficients = coefficients[0]
        if row.ndim != 1 or row.shape != coefficients.shape or not row.size:
            return False
        # NumPy's products take several times as long to call, and warn of overflow.
        value = sdot(coefficients, row) + float(intercept[0] if type(intercept) in _ARRAYS else intercept)
        terms = sdot(row, row) * sdot(coefficients, coefficients)
        return terms > len(row) * (_MOST_FOR_PREDICTIONS * value) ** 2
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        return False


def needs_double(X: Array, directions: Array, bias: Array) -> bool:
    """Whether to compute ``X @ directions.T + bias`` in float64, though all three are float32."""
    if directions.dtype != np.float32 or not isinstance(X, np.ndarray):
        return False
    if len(X) * directions.size < _FEW_PRODUCTS or len(X) == 1:
        return True
    rows = X[:: -(-len(X) // _SAMPLED_ROWS)]
    with np.errstate(all="ignore"):
        terms = np.square(rows).sum(axis=0) @ np.einsum("ij,ij->j", directions, directions)
        values = np.einsum("ij,kj->ik", rows, directions) + bias
        return bool(terms > _MOST_FOR_PREDICTIONS**2 * np.vdot(values, values))
