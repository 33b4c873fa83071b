"""The encoders' private steps, and how they differ between releases."""

from __future__ import annotations

from typing import Any

from scipy import sparse
from sklearn import get_config
from sklearn.utils._encode import _unique as unique
from sklearn.utils._missing import is_scalar_nan

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["is_scalar_nan", "unique"]

SPLIT_COLUMNS = "sklearn.preprocessing._encoders:_BaseEncoder._check_X"
FIND_INFREQUENT = "sklearn.preprocessing._encoders:_BaseEncoder._fit_infrequent_category_mapping"
ENCODE = "sklearn.preprocessing._encoders:_BaseEncoder._transform"
PLACE_MEANS = "sklearn.preprocessing._target_encoder:TargetEncoder._transform_X_ordinal"

# The code of an unknown category, and the layout of the codes and of what is made of them.
UNKNOWN, ORDER = (-1, "F") if RELEASE >= (1, 10) else (0, "C")


def split_columns(model: Any, X: Any) -> list[Any]:
    return model._check_X(X, ensure_all_finite="allow-nan")[0]


def groups_infrequent(model: Any) -> bool:
    return bool(model._infrequent_enabled)


def group_infrequent(model: Any, codes: Any, is_known: Any, ignored: dict[int, int] | None) -> None:
    model._map_infrequent_categories(codes, is_known, ignored)


def one_hot_layout(model: Any) -> tuple[list[int], Any]:
    """Each feature's number of columns, and its dropped code or ``None``."""
    dropped = model._drop_idx_after_grouping
    return list.copy(model._n_features_outs), [None] * len(model.categories_) if dropped is None else dropped


def missing_codes(model: Any) -> dict[int, int]:
    return model._missing_indices


def csr_type() -> Any:
    return sparse.csr_array if get_config().get("sparse_interface") == "sparray" else sparse.csr_matrix


def wraps_output(model: Any) -> bool:
    """Whether `set_output` asks for a frame."""
    own = getattr(model, "_sklearn_output_config", {})
    return (own["transform"] if "transform" in own else get_config()["transform_output"]) != "default"
