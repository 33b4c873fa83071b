"""scikit-learn's private validators."""

from typing import Any

from sklearn.utils import _safe_indexing
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _check_y as check_targets

__all__ = ["Interval", "StrOptions", "check_sample_weight", "check_targets"]

VALIDATES_DATA = "utils.validation:validate_data"
VALIDATES_WEIGHTS = "utils.validation:_check_sample_weight"


def named_options(subject: Any, parameter: str) -> list[str]:
    """The strings that a class takes for a parameter."""
    constraints = getattr(subject, "_parameter_constraints", {}).get(parameter, ())
    return sorted(
        option for each in constraints for option in getattr(each, "options", ()) if type(option) is str
    )


def columns_of(X: Any, columns: Any) -> Any:
    """As a ColumnTransformer picks them."""
    return _safe_indexing(X, columns, axis=1)
