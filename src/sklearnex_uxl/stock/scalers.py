"""The scalers' private steps, and the dtypes in which each release computes."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.preprocessing._data import _handle_zeros_in_scale as without_zeros

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["without_zeros"]

RUNNING_MOMENTS = "sklearn.utils.extmath:_incremental_mean_and_var"
# Since 1.8 StandardScaler rounds its factors to the dtype of X before it applies them.
ROUNDS_STANDARD_FACTORS = RELEASE >= (1, 8)


def count_dtype(weighted: bool) -> Any:
    """The dtype in which the running moments count a batch's rows."""
    return np.float64 if weighted or RELEASE >= (1, 8) else np.int64


def target_range(model: Any, dtype: Any) -> tuple[Any, Any]:
    """MinMaxScaler's range as its fit uses it: since 1.7, in the dtype of X."""
    low, high = model.feature_range[:2]
    return (np.asarray(low, dtype), np.asarray(high, dtype)) if RELEASE >= (1, 7) else (low, high)
