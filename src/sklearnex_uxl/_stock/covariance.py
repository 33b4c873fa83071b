"""The covariance estimators' private steps."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl._stock.version import CASTS_BY_VALUE

FIT_SKIPS = ("_set_covariance",)


def shrinkage_dtype(dtype: Any) -> Any:
    """The dtype of ``shrinkage_``, beside a covariance of `dtype`."""
    return np.dtype(np.float64) if CASTS_BY_VALUE else dtype
