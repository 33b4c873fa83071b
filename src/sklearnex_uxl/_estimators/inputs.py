"""Validation, by scikit-learn's own validators, less the pass over X that looks for NaN.

Kernels find NaN as they read the data. Whatever is wrong, stock then runs and raises its own error.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._estimators import validators
from sklearnex_uxl._operations.contract import Array, BadInput, Declined
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock.validation import check_sample_weight

FLOATS = [np.float64, np.float32]


@contextmanager
def validating() -> Iterator[None]:
    """Leave the block's validation errors to stock, which may have another to raise first."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise BadInput(str(error).partition("\n")[0]) from error


def outline(X: Any) -> Any:
    """X for stock's code that needs only its shape and dtype, since that cannot read data on a device."""
    return X.outline() if isinstance(X, Resident) else X


def _validated(X: Any, checked: Array) -> Array:
    """`checked` is what a validator made of the outline of X."""
    return X if isinstance(X, Resident) else checked


def _unconverted(X: Any, **options: Any) -> dict[str, Any]:
    """A validator's options, less those that would make it fill in an outline."""
    dropped = ("dtype", "order") if isinstance(X, Resident) else ()
    return {key: value for key, value in options.items() if key not in dropped}


def as_floats(X: Array) -> Array:
    """A validated dense array as kernels read it: aligned, and float64 unless it is float32."""
    if X.dtype.kind not in "iub" and X.dtype.type is not np.float64 and X.dtype != np.float32:
        raise Declined(f"data of type {X.dtype} is not supported")
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    if type(X) is np.ndarray and X.dtype == dtype and X.flags.aligned:
        return X
    return X.astype(dtype, copy=False) if isinstance(X, Resident) else np.require(X, dtype, ("A", "E"))


def training_matrix(model: Any, X: Any, order: str | None = None) -> Array:
    """X for a fit, which also sets the model's feature count and names."""
    with validating():
        checked = validators.training_matrix(model, outline(X), **_unconverted(X, dtype=FLOATS, order=order))
    return as_floats(_validated(X, checked))


def unconverted_matrix(model: Any, X: Any, dtype: Any = "numeric") -> Array:
    """X for a fit, in whichever dtype the validator leaves it."""
    with validating():
        return _validated(X, validators.training_matrix(model, outline(X), **_unconverted(X, dtype=dtype)))


def training_pair(model: Any, X: Any, y: Any, **options: Any) -> tuple[Array, Array]:
    """X and y for a fit. `options` are those that stock's method gives to `validate_data`."""
    with validating():
        checked, y = validators.training_pair(model, outline(X), y, **_unconverted(X, **options))
    return as_floats(_validated(X, checked)), y


def row_weights(sample_weight: Any, X: Array) -> Array | None:
    """The weights in the dtype of X, none negative and one at least positive, or ``None``."""
    if sample_weight is None:
        return None
    with validating():
        weights = check_sample_weight(sample_weight, outline(X), dtype=X.dtype)
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise BadInput("the weights are negative, not finite, or all zero")
    return weights


def query_matrix(X: Any, columns: int, dtype: Any = FLOATS, beside: Any = np.float64) -> Array:
    """X for a prediction. `check_columns` must follow, once the call can no longer turn to stock.

    Where `dtype` lets integers through, they become what arithmetic with the dtype `beside` makes them.
    """
    with validating():
        X = _validated(X, validators.matrix(outline(X), **_unconverted(X, dtype=dtype)))
    if X.shape[1] != columns:
        raise BadInput("X has the wrong number of columns")
    return as_floats(
        X.astype(np.result_type(X.dtype, beside if dtype == "numeric" else np.float64))
        if X.dtype.kind in "iub"
        else X
    )


def check_columns(model: Any, X: Any) -> None:
    """Stock's warnings and errors about the names and number of the columns of the caller's X."""
    validators.columns(model, outline(X))


def fitted_array(model: Any, name: str, *shape: int | None) -> Array:
    """A fitted attribute, which the user may have replaced. In `shape`, ``None`` is any length but zero."""
    value = getattr(model, name, None)
    if value is None:
        raise BadInput("the model is not fitted")
    if type(value) not in (np.ndarray, np.memmap) or value.dtype not in FLOATS:
        raise Declined(f"{name} is not a NumPy array of floats")
    if value.ndim != len(shape) or any(
        not length if wanted is None else length != wanted
        for length, wanted in zip(value.shape, shape, strict=True)
    ):
        raise BadInput(f"{name} has an unexpected shape")
    return value


def random_source(seed: Any) -> np.random.RandomState:
    """The generator that stock would draw from. It is wound back if stock has to run after all."""
    with validating():
        source = check_random_state(seed)
    if not isinstance(seed, int):
        state = source.get_state(legacy=False)
        current_call().undo.append(lambda: source.set_state(state))
    return source
