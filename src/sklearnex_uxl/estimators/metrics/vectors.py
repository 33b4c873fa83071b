"""The arguments of a metric, where they are plainly fine. Anything else is declined, and stock judges it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from sklearnex_uxl.data import columns
from sklearnex_uxl.data.spec import ANY_KIND, auxiliary_task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import distinct, inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.stock.shortcuts import may_warn_of_classes

_LARGEST_LABEL = 2**24  # every dtype that stock may promote labels to holds it exactly
_PLAIN = (np.ndarray, list, tuple)


class Labels(NamedTuple):
    distinct: list[Any]  # all strings, or all whole numbers
    codes: Array

    def among(self, classes: list[Any]) -> Array:
        """Each row's place in `classes`, or their number if it has none."""
        places = dict(zip(classes, range(len(classes)), strict=True))
        return np.array([places.get(label, len(classes)) for label in self.distinct]).take(self.codes)

    def equals(self, label: Any) -> Array:
        return np.array([own == label for own in self.distinct]).take(self.codes)


def _is_label(value: Any) -> bool:
    # NumPy drops a string's last NUL.
    return value[-1:] != "\0" if type(value) is str else abs(value) < _LARGEST_LABEL and value == int(value)


def labels(y: Any, rows: int | None = None, *, are_targets: bool = True) -> Labels:
    with inputs.validating():
        values = columns.vector(y)
    if values is None or not len(values) or rows not in (None, len(values)):
        raise Declined("only vectors of labels, of one length, are supported")
    found, codes = distinct.coded(values)
    listed = found.tolist()
    is_mixed = type(y) in (list, tuple) and found.dtype.kind == "U" and set(map(type, y)) - {str, np.str_}
    if found.dtype == object:
        listed = [str(each) if type(each) is np.str_ else each for each in listed]
        is_mixed = set(map(type, listed)) != {str}
    if (
        is_mixed
        or not all(map(_is_label, listed))
        or (are_targets and may_warn_of_classes(len(listed), len(codes)))
    ):
        raise Declined("the labels are not all strings, or all small whole numbers")
    return Labels(listed, codes)


def integer_labels(*given: Any) -> list[Array] | None:
    """Vectors of one length and one type of integer, which can be compared as they are."""
    found = [y.to_numpy() if columns.is_series(y) and isinstance(y.dtype, np.dtype) else y for y in given]
    if any(
        type(y) is not np.ndarray or (y.dtype, y.shape) != (found[0].dtype, found[0].shape) for y in found
    ):
        return None
    is_plain = found[0].ndim == 1 and len(found[0]) and found[0].dtype.kind in "biu"
    return found if is_plain and not may_warn_of_classes(len(found[0]), len(found[0])) else None


def classes_of(*vectors: Labels) -> list[Any]:
    """Those that occur, in order."""
    with inputs.validating():
        return sorted({label for vector in vectors for label in vector.distinct})


def chosen_classes(chosen: Any, present: list[Any]) -> list[Any]:
    """The ``labels`` that were given, or else those `present`."""
    if chosen is None:
        return present
    own = labels(chosen, are_targets=False)
    if len(set(own.distinct)) < len(own.codes) or isinstance(own.distinct[0], str) != isinstance(
        present[0], str
    ):
        raise Declined("labels has repeats, or is of another kind than the targets")
    return own.distinct


def numbers(y: Any, rows: int | None = None) -> Array:
    """A vector or matrix of NumPy's numbers, with at least one value."""
    is_pandas = columns.is_series(y) and isinstance(y.dtype, np.dtype)
    if not (
        is_pandas
        or type(y) in _PLAIN
        or (type(y).__module__.startswith("polars") and y.__class__.__name__ == "Series")
    ):
        raise Declined("only arrays, lists and Series of numbers are supported")
    with inputs.validating():
        values = y.to_numpy() if is_pandas else np.asarray(y)
    if values.dtype.char not in "bBhHiIlLqQfd" or not values.dtype.isnative:
        raise Declined("only arrays, lists and Series of numbers are supported")
    if values.ndim not in (1, 2) or not values.size or rows not in (None, len(values)):
        raise BadInput("the arguments are empty, or their shapes differ")
    return values


def weights(sample_weight: Any, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    values = numbers(sample_weight, rows)
    if (
        values.ndim != 1
        or values.dtype not in (np.float64, np.int64)
        or not (0 <= values.min() <= values.max() < 1e100 and values.any())
    ):
        raise Declined("only weights of float64 or int64, none negative, are supported")
    return values


def mean(values: Array, weights: Array | None) -> Any:
    """Over the rows, and rounded as by `numpy.average`."""
    return values.mean(axis=0) if weights is None else np.average(values, axis=0, weights=weights)


def _check(y_true: Any, *others: Any, **options: Any) -> Task:
    if any(
        name in options and not isinstance(options[name], str) for name in ("y_pred", "y_prob", "probas_pred")
    ):
        raise Declined("a deprecated argument is not supported")
    return auxiliary_task(y_true)


def metric(subject: Any, run: Callable[..., Any]) -> Override:
    return Override(subject, "__call__", _check, run, accepts=ANY_KIND, auxiliary=True)
