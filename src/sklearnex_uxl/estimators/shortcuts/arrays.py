"""Validating an array that is plainly fine, finding a target's type, and taking rows."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config

from sklearnex_uxl.data import columns
from sklearnex_uxl.dispatch.override import Shortcut
from sklearnex_uxl.operations.contract import CURRENT_CALL, Array
from sklearnex_uxl.stock import shortcuts as stock

_FLOATS = frozenset(map(np.dtype, "fd"))
_NUMBERS = _FLOATS | frozenset(map(np.dtype, np.typecodes["AllInteger"]))
_NUMBERS_OR_FLAGS = _NUMBERS | {np.dtype(bool)}
_COMPRESSED = sparse.csr_array, sparse.csr_matrix, sparse.csc_array, sparse.csc_matrix
_ARRAY_OR_NONE = frozenset({np.ndarray, type(None)})
# Up to this many values, a mask is quicker than a sum with its overflow silenced.
_SMALL = 1 << 14
_LARGEST_WHOLE = 2.0**24


def _stored(given: Any) -> tuple[Array, list[Array]] | None:
    """As one array, and the arrays that it may share memory with."""
    if type(given) is np.ndarray:
        return given, [given]
    if columns.is_series(given) and isinstance(given.dtype, np.dtype) and given.dtype in _NUMBERS_OR_FLAGS:
        return (values := given.to_numpy()), [values]
    if columns.is_pandas(given):
        blocks = columns.blocks(given)
        if blocks and all(type(block) is np.ndarray and block.dtype in _NUMBERS for block in blocks):
            return given.to_numpy(), blocks
    return None


def _target_dtype(own: np.dtype[Any], wanted: Any) -> np.dtype[Any] | None:
    """``None`` unless the array keeps its dtype, or is of numbers that become floats."""
    if wanted is None:
        return own if own in _NUMBERS_OR_FLAGS or own.kind in "OU" else None
    if own not in _NUMBERS_OR_FLAGS:
        return None
    if isinstance(wanted, str):
        return own if wanted == "numeric" else None
    choices = wanted if isinstance(wanted, list | tuple) else [wanted]
    if own in choices:
        return own
    return np.dtype(choices[0]) if choices and choices[0] in (np.float64, np.float32) else None


def _is_finite(array: Array, rule: Any) -> bool:
    if array.dtype.kind != "f":
        return array.dtype.kind != "O" or rule is not True
    if rule == "allow-nan":
        return not np.count_nonzero(np.isinf(array))
    if array.size <= _SMALL:
        return np.count_nonzero(np.isfinite(array)) == array.size
    with np.errstate(all="ignore"):
        return bool(np.isfinite(array.sum()))


def _converted_sparse(X: Any, accepted: Any, dtype: Any, takes_long_indices: Any, copy: Any) -> Any:
    """``None`` unless stock keeps its format and its indices' type."""
    formats = [accepted] if isinstance(accepted, str) else accepted
    is_accepted = accepted is True or (isinstance(formats, list | tuple) and X.format in formats)
    has_fit_indices = takes_long_indices is True or X.indices.dtype == X.indptr.dtype == np.int32
    if not (is_accepted and has_fit_indices and X.dtype in _NUMBERS and X.data.flags.writeable):
        return None
    if (target := _target_dtype(X.dtype, dtype)) is None:
        return None
    if target is X.dtype:
        return None if copy else X
    try:
        with np.errstate(all="raise"):
            return X.astype(target)
    except FloatingPointError:  # of which stock may warn
        return None


def _check_array(
    step: Any,
    given: Any,
    *,
    accept_sparse: Any,
    accept_large_sparse: Any,
    dtype: Any,
    order: Any,
    copy: Any,
    force_writeable: Any,
    ensure_all_finite: Any,
    ensure_non_negative: Any,
    ensure_2d: Any,
    ensure_min_samples: Any,
    ensure_min_features: Any,
    force_all_finite: Any = "deprecated",
    **unused: Any,
) -> Any:
    rule = stock.DEFAULT_FINITENESS if ensure_all_finite is None else ensure_all_finite
    is_usual = (type(rule) is bool or rule == "allow-nan") and force_all_finite == "deprecated"
    config = get_config()
    if not is_usual or ensure_non_negative or order not in (None, "C", "F") or config["array_api_dispatch"]:
        return NotImplemented
    if type(given) in _COMPRESSED:
        if given.ndim != 2 or given.shape[0] < ensure_min_samples or given.shape[1] < ensure_min_features:
            return NotImplemented
        matrix = _converted_sparse(given, accept_sparse, dtype, accept_large_sparse, copy)
        return NotImplemented if matrix is None or (rule and not _is_finite(matrix.data, rule)) else matrix
    if (stored := _stored(given)) is None:
        return NotImplemented
    array, sources = stored
    has_shape = (
        array.shape[1] >= ensure_min_features if array.ndim == 2 else array.ndim == 1 and not ensure_2d
    )
    target = _target_dtype(array.dtype, dtype)
    if not has_shape or len(array) < ensure_min_samples or target is None:
        return NotImplemented
    if target.itemsize < array.itemsize and array.dtype.kind == "f":
        try:
            with np.errstate(over="raise"):
                array = array.astype(target, order or "K")
        except FloatingPointError:  # of which stock warns
            return NotImplemented
    else:
        array = np.asarray(array, None if target is array.dtype else target, order)
    if rule and not config["assume_finite"] and not _is_finite(array, rule):
        return NotImplemented
    if copy and any(np.may_share_memory(array, source) for source in sources):
        array = array.copy(order or "K")
    if force_writeable and not array.flags.writeable:
        return NotImplemented
    stock.forget_shown_warnings()
    return array


def _column(step: Any, y: Any, *, dtype: Any, device: Any = None, **unused: Any) -> Any:
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.flags.c_contiguous and y.dtype in _NUMBERS_OR_FLAGS
    if not is_plain or dtype is not None or device is not None or get_config()["array_api_dispatch"]:
        return NotImplemented
    stock.forget_shown_warnings()
    return y.view()


def _namespace_and_device(step: Any, *arrays: Any, **options: Any) -> Any:
    """Without array API dispatch, it is the same for any NumPy array."""
    is_plain = arrays and type(arrays[0]) is np.ndarray and _ARRAY_OR_NONE.issuperset(map(type, arrays))
    if not is_plain or options != step.__kwdefaults__ or get_config()["array_api_dispatch"]:
        return NotImplemented
    return _answer_for_numpy(step)


@functools.cache
def _answer_for_numpy(step: Any) -> Any:
    return step(np.empty(1))


def _feature_names(step: Any, X: Any) -> Any:
    if type(X) is np.ndarray or type(X) in _COMPRESSED:
        return None
    return np.array(names, object) if columns.is_pandas(X) and (names := columns.names(X)) else NotImplemented


def _type_of_target(step: Any, y: Any, **unused: Any) -> Any:
    stored = _stored(y)
    if stored is None or (y := stored[0]).ndim != 1 or y.dtype not in _NUMBERS_OR_FLAGS or not len(y):
        return NotImplemented
    low, high = y.min(), y.max()
    if y.dtype.kind == "f" and not -_LARGEST_WHOLE < low <= high < _LARGEST_WHOLE:
        return NotImplemented
    if y.dtype.kind == "f" and np.count_nonzero(y != np.trunc(y)):
        kind = "continuous"
    elif int(high) - int(low) < 2 or np.count_nonzero(y == low) + np.count_nonzero(y == high) == len(y):
        kind = "binary"
    elif stock.may_warn_of_classes(int(high) - int(low) + 1, len(y)):
        return NotImplemented
    else:
        kind = "multiclass"
    stock.forget_shown_warnings()
    return kind


def _take_rows(step: Any, X: Any, indices: Any, *, axis: Any) -> Any:
    if (
        type(indices) is not np.ndarray
        or indices.dtype.kind != "i"
        or indices.ndim != 1
        or type(axis) is not int
        or axis
    ):
        return NotImplemented
    if (call := CURRENT_CALL.get()) and call.override and call.override.seams:  # one may lie beneath
        return NotImplemented
    if type(X) is np.ndarray and X.ndim and not get_config()["array_api_dispatch"]:
        return X[indices, ...]
    return X.take(indices, axis=0) if columns.is_series(X) or columns.is_pandas(X) else NotImplemented


SHORTCUTS = (
    Shortcut(stock.CHECK_ARRAY, _check_array),
    Shortcut(stock.COLUMN, _column),
    Shortcut(stock.NAMESPACE_AND_DEVICE, _namespace_and_device),
    Shortcut(stock.FEATURE_NAMES, _feature_names),
    Shortcut(stock.TYPE_OF_TARGET, _type_of_target),
    Shortcut(stock.INDEXING, _take_rows),
)
