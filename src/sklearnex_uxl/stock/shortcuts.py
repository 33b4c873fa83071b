"""The helpers that have shortcuts, and how they differ between releases."""

from __future__ import annotations

import warnings
from typing import Any

from sklearn.utils.validation import _is_fitted as is_fitted

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["is_fitted"]

CHECK_ARRAY = "utils.validation:check_array"
CHECK_FITTED = "utils.validation:check_is_fitted"
CHECK_PARAMETERS = "utils._param_validation:validate_parameter_constraints"
COLUMN = "utils.validation:column_or_1d"
FEATURE_NAMES = "utils.validation:_get_feature_names"
INDEXING = "utils._indexing:_safe_indexing"
NAMESPACE_AND_DEVICE = "utils._array_api:get_namespace_and_device"
PARAMETER_NAMES = "base:BaseEstimator._get_param_names"
RANDOM_STATE = "utils.validation:check_random_state"
TYPE_OF_TARGET = "utils.multiclass:type_of_target"
UNIQUE_OPTIONS = "externals.array_api_compat.common._aliases:_unique_kwargs"

TAG_METHODS = frozenset({"__sklearn_tags__", "_more_tags", "_get_tags"})  # 1.6 still reads the last two

# What ``ensure_all_finite=None`` means. Later releases refuse it.
DEFAULT_FINITENESS = True if RELEASE < (1, 8) else None

# Stock's validation enters `catch_warnings`, after which Python shows a repeated warning again.
forget_shown_warnings = warnings._filters_mutated  # type: ignore[attr-defined]


def may_warn_of_classes(classes: int, rows: int) -> bool:
    """In one release, `type_of_target` warns of labels that look like a regression's targets."""
    return RELEASE == (1, 7) and rows > 20 and 2 * classes >= rows


def is_own_constraint(constraint: Any) -> bool:
    """Whether it is one of scikit-learn's kinds, whose verdict on a scalar never changes."""
    is_name = constraint is None or isinstance(constraint, str | type)
    return is_name or type(constraint).__module__ == "sklearn.utils._param_validation"
