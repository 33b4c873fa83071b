"""When stock's rounding spoils a mixture's predictions, which are then taken in a batch of any size.

Stock scales the rows and the means apart, and then subtracts. So its error grows with how many deviations a
mean is from zero. With diagonal covariances it also squares first, and the error grows with the square.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.data.spec import spec_of
from sklearnex_uxl.estimators.mixture.parameters import FORMS, Parameters
from sklearnex_uxl.estimators.model_cache import remembered
from sklearnex_uxl.operations.contract import Array

# The growth of the error at which a column's part of a log density is off by 2e-5, or in float64 by 1e-9.
_MOST_GROWTH_IN_SINGLE = 2e-5 / float(np.finfo(np.float32).eps)
_MOST_GROWTH_IN_DOUBLE = 1e-9 / float(np.finfo(np.float64).eps)


@remembered
@np.errstate(all="ignore")
def _growth_with_matrices(means: Array, factors: Array) -> float:
    scaled = np.abs(means).astype(factors.dtype)[:, None] @ np.abs(factors)
    return float(np.square(scaled, dtype=np.float64).mean(axis=-1).max()) ** 0.5


@remembered
@np.errstate(all="ignore")
def _growth_with_diagonals(means: Array, factors: Array) -> float:
    scaled = means.astype(np.float64) * factors.reshape(len(means), -1)
    return float(np.square(scaled).mean(axis=1).max())


def is_spoiled(kind: str, parameters: Parameters, X: Any) -> bool:
    _, means, factors = parameters
    if means.dtype.kind != "f" or factors.dtype.kind != "f":
        return False
    growth = (_growth_with_diagonals if FORMS[kind] == "diagonal" else _growth_with_matrices)(means, factors)
    if not growth > _MOST_GROWTH_IN_SINGLE:
        return False
    return growth > _MOST_GROWTH_IN_DOUBLE or means.dtype == np.float32 or spec_of(X).dtype == np.float32
