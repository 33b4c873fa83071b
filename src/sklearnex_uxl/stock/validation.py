"""scikit-learn's private validators."""

from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight as check_sample_weight
from sklearn.utils.validation import _check_y as check_targets

__all__ = ["Interval", "StrOptions", "check_sample_weight", "check_targets"]

VALIDATES_DATA = "utils.validation:validate_data"
VALIDATES_WEIGHTS = "utils.validation:_check_sample_weight"
