"""scikit-learn's validators, skipped where they would do nothing, and spared a data frame's columns.

They take a tenth of a millisecond over an array, and far more over a data frame, which is most of a small
call. Anything but plain numbers goes to them as it is. None of these looks for NaN in X.
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_X_y
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data import validation
from sklearnex_uxl.data.columns import dtypes
from sklearnex_uxl.operations.stand_in import StandIn

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_NUMBERS = frozenset([*_FLOATS, *map(np.dtype, np.typecodes["AllInteger"])])


def is_pandas(X: Any) -> bool:
    return type(X) is getattr(sys.modules.get("pandas"), "DataFrame", None)


def _is_plain_frame(X: Any) -> bool:
    return is_pandas(X) and X.columns.is_unique


def _bare(X: Any) -> Any:
    """A pandas frame of NumPy's numbers as the array that stock makes of it. Anything else as it is."""
    return X.to_numpy() if _is_plain_frame(X) and _NUMBERS.issuperset(dtypes(X)) else X


def matrix(
    X: Any,
    dtype: Any = "numeric",
    order: Any = None,
    force_writeable: bool = False,
    accept_sparse: Any = False,
) -> Any:
    """`check_array`."""
    if isinstance(X, StandIn) and not force_writeable:
        return validation.checked_matrix(X, dtype)
    if not force_writeable and type(X := _bare(X)) is np.ndarray and X.ndim == 2 and X.size:
        kept = _FLOATS if isinstance(dtype, str) else dtype if isinstance(dtype, list | tuple) else [dtype]
        if X.dtype in kept and (order is None or X.flags[order]):
            return X
    return check_array(
        X, accept_sparse, dtype=dtype, order=order, force_writeable=force_writeable, ensure_all_finite=False
    )


def names(model: Any, X: Any, *, reset: bool) -> None:
    """Set the model's count and names of columns, or check them."""
    validate_data(model, X.form if isinstance(X, StandIn) else X, reset=reset, skip_check_array=True)


def training_matrix(model: Any, X: Any, **options: Any) -> Any:
    """`validate_data`, for a fit without targets."""
    checked = matrix(X, **options)
    names(model, X, reset=True)
    return checked


def training_pair(model: Any, X: Any, y: Any, reset: bool = True, **options: Any) -> tuple[Any, Any]:
    """`validate_data`, for a fit with targets."""
    if isinstance(X, StandIn):
        return validation.validated(model, X, y, reset, **options)
    checked = check_X_y(_bare(X), y, ensure_all_finite=False, estimator=model, **options)
    validate_data(model, X, reset=reset, skip_check_array=True)
    return checked


def _has_the_fitted_columns(model: Any, X: Any) -> bool:
    fitted = getattr(model, "feature_names_in_", None)
    if type(X) is np.ndarray:
        named_alike = fitted is None and X.ndim == 2
    else:
        given = X.columns.tolist() if type(fitted) is np.ndarray and _is_plain_frame(X) else []
        named_alike = set(map(type, given)) == {str} and given == np.asarray(fitted).tolist()
    count = getattr(model, "n_features_in_", None)
    return named_alike and type(count) is int and count == X.shape[1]


def columns(model: Any, X: Any) -> None:
    """Stock's warnings and errors about the names and number of the columns of a fitted model's X."""
    if not _has_the_fitted_columns(model, X.form if isinstance(X, StandIn) else X):
        names(model, X, reset=False)
