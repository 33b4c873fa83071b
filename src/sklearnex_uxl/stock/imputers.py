"""The imputers' private steps and attributes, and how they differ between releases."""

from __future__ import annotations

from typing import Any

from sklearn.utils._mask import _get_mask as missing_mask

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["missing_mask"]

VALIDATE = "sklearn.impute._base:SimpleImputer._validate_input"
FIT_DENSE = "sklearn.impute._base:SimpleImputer._dense_fit"


def fit_dtype(model: Any) -> Any:
    return model._fit_dtype


def fill_values(model: Any) -> Any:
    return model.statistics_.astype(model._fill_dtype, copy=False) if RELEASE >= (1, 8) else model.statistics_


def mask_order(model: Any, order: str) -> str:
    """pandas finds its own missing value, in a row-major mask."""
    return "C" if type(model.missing_values).__name__ == "NAType" else order


def fit_indicator(model: Any, mask: Any) -> None:
    model._fit_indicator(mask)


def with_indicator(model: Any, X: Any, mask: Any) -> Any:
    return model._concatenate_indicator(X, model._transform_indicator(mask))


def donors(model: Any) -> tuple[Any, Any, Any]:
    """KNNImputer's rows, their missing cells, and the columns that have a value."""
    return model._fit_X, model._mask_fit_X, model._valid_mask
