"""Validation, by scikit-learn's own validators, less the pass over X that looks for NaN.

Kernels find NaN as they read the data. Whatever is wrong, stock then runs and raises its own error.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_random_state

from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.data.validation import chunked_weights
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.estimators import validators
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.stand_in import StandIn
from sklearnex_uxl.stock.validation import check_sample_weight

FLOATS = [np.float64, np.float32]


@contextmanager
def validating() -> Iterator[None]:
    """Leave the block's validation errors to stock, which may have another to raise first."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise BadInput(str(error).partition("\n")[0]) from error


@contextmanager
def editable() -> Iterator[None]:
    """Leave to stock the fitted attributes on which the block trips, since the user may have changed them."""
    try:
        yield
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise BadInput(f"the fitted attributes are not valid ({error})") from None


def prefer_stock(X: Any, reason: str) -> None:
    """Decline a case that we can answer but stock answers better, unless X is too large for stock."""
    if not is_chunked(X):
        raise Declined(reason)


def require_whole(X: Any, reason: str) -> None:
    """Decline, before anything is read, a case that needs all the rows in one process."""
    if is_chunked(X):
        raise Declined(reason)


def on_host(found: Task) -> Task:
    """For a method whose other steps need all the rows in a NumPy array, wherever its main one could run."""
    if found.container in ("device", "chunks"):
        raise Declined("it needs all the rows on the host")
    return found


def as_floats(X: Array) -> Array:
    """A validated matrix as kernels read it: aligned, and float64 unless it is float32."""
    if X.dtype.kind not in "iub" and X.dtype.type is not np.float64 and X.dtype != np.float32:
        raise Declined(f"data of type {X.dtype} is not supported")
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    if type(X) is np.ndarray and X.dtype == dtype and X.flags.aligned:
        return X
    is_array = not (isinstance(X, StandIn) or issparse(X))
    return np.require(X, dtype, ("A", "E")) if is_array else X.astype(dtype, copy=False)


def training_matrix(model: Any, X: Any, order: str | None = None) -> Array:
    """X for a fit, which also sets the model's feature count and names."""
    with validating():
        X = validators.training_matrix(model, X, dtype=FLOATS, order=order)
    return as_floats(X)


def unconverted_matrix(model: Any, X: Any, dtype: Any = "numeric", accept_sparse: Any = False) -> Array:
    """X for a fit, in whichever dtype the validator leaves it."""
    with validating():
        return validators.training_matrix(model, X, dtype=dtype, accept_sparse=accept_sparse)


def training_pair(model: Any, X: Any, y: Any, **options: Any) -> tuple[Array, Array]:
    """X and y for a fit. `options` are those that stock's method gives to `validate_data`."""
    with validating():
        X, y = validators.training_pair(model, X, y, **options)
    return as_floats(X), y


def row_weights(sample_weight: Any, X: Array) -> Array | None:
    """The weights in the dtype of X, none negative and one at least positive, or ``None``."""
    if sample_weight is None:
        return None
    with validating():
        if is_chunked(X):
            return chunked_weights(sample_weight, X, X.dtype)
        weights = check_sample_weight(sample_weight, X, dtype=X.dtype)
    if not (weights.min() >= 0 and 0 < weights.sum() < np.inf):
        raise BadInput("the weights are negative, not finite, or all zero")
    return weights


def query_matrix(
    X: Any, columns: int, dtype: Any = FLOATS, beside: Any = np.float64, accept_sparse: Any = False
) -> Array:
    """X for a prediction. `check_columns` must follow, once the call can no longer turn to stock.

    Where `dtype` lets integers through, they become what arithmetic with the dtype `beside` makes them.
    """
    with validating():
        X = validators.matrix(X, dtype=dtype, accept_sparse=accept_sparse)
    if X.shape[1] != columns:
        raise BadInput("X has the wrong number of columns")
    return as_floats(
        X.astype(np.result_type(X.dtype, beside if dtype == "numeric" else np.float64))
        if X.dtype.kind in "iub"
        else X
    )


def check_columns(model: Any, X: Any) -> None:
    """Stock's warnings and errors about the names and number of the columns of the caller's X."""
    validators.columns(model, X)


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
        current_call().transaction.watch(source)
    return source
