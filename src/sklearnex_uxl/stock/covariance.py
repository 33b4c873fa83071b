"""The covariance estimators' private steps, and the types that differ between releases."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn.covariance import OAS, ShrunkCovariance
from sklearn.covariance._robust_covariance import _c_step
from sklearn.utils.validation import FLOAT_DTYPES

from sklearnex_uxl.stock.version import CASTS_BY_VALUE, RELEASE


def keeps_dtype(model: Any) -> bool:
    """Whether a fit makes floats of X first, and keeps their dtype under `assume_centered`."""
    return RELEASE >= (1, 10) and not isinstance(model, ShrunkCovariance)


def validated_dtype(model: Any) -> Any:
    return FLOAT_DTYPES if keeps_dtype(model) else "numeric"


def shrinkage_type(model: Any, dtype: Any) -> Any:
    """The type of ``shrinkage_``, beside a covariance of `dtype`."""
    if RELEASE >= (1, 10) and isinstance(model, OAS):
        return float
    return np.float64 if CASTS_BY_VALUE else np.dtype(dtype).type


CANDIDATES = "sklearn.covariance._robust_covariance:select_candidates"


def concentration_steps(X: Any, size: int, start: Any, steps: int) -> tuple[Any, ...]:
    """A trial's mean, covariance, determinant, support and distances. It starts from rows or estimates."""
    if isinstance(start, tuple):
        return _c_step(X, size, None, steps, initial_estimates=start)
    return _c_step(X, size, SimpleNamespace(permutation=lambda rows: start), steps)
