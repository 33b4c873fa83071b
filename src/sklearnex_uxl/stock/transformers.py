"""Private steps of the transformers of numbers, and how they differ between releases."""

from __future__ import annotations

from typing import Any

from sklearn.preprocessing._data import _handle_zeros_in_scale as without_zeros
from sklearn.utils import resample

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["without_zeros"]

FIT_QUANTILES = "sklearn.preprocessing._data:QuantileTransformer._dense_fit"
MAP_COLUMN = "sklearn.preprocessing._data:QuantileTransformer._transform_col"
BOX_COX_POWER = "sklearn.preprocessing._data:PowerTransformer._box_cox_optimize"
YEO_JOHNSON_POWER = "sklearn.preprocessing._data:PowerTransformer._yeo_johnson_optimize"

INVERTS_THE_CDF = RELEASE >= (1, 10)
ACCUMULATES_QUANTILES = RELEASE < (1, 8)


def subsample(model: Any, X: Any, source: Any) -> Any:
    if model.subsample is None or model.subsample >= len(X):
        return X
    return resample(X, replace=RELEASE >= (1, 10), n_samples=model.subsample, random_state=source)


def degrees(model: Any) -> tuple[int, int]:
    return model._min_degree, model._max_degree
