"""roc_auc_score for two classes. The curve has stock's points, so the area is stock's to the last bit."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics import auc, roc_auc_score

from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._estimators.inputs import as_floats, validating
from sklearnex_uxl._operations.contract import BadInput, Declined, Task
from sklearnex_uxl._operations.rows import roc_corners

_LIBRARIES = ("builtins", "numpy", "pandas", "polars")


def _check(
    y_true: Any,
    y_score: Any,
    *,
    average: Any = "macro",
    sample_weight: Any = None,
    max_fpr: Any = None,
    multi_class: str = "raise",
    labels: Any = None,
) -> Task:
    # Every size gains: `python -m benchmarks.sweep -k roc_auc`.
    for values in (y_true, y_score):
        if type(values).__module__.partition(".")[0] not in _LIBRARIES or np.ma.isMaskedArray(values):
            raise Declined(f"input of type {type(values).__name__} is not supported")
        if len(getattr(values, "shape", (0,))) != 1:
            raise Declined("only one score and one label for each row are supported")
    if sample_weight is not None or max_fpr not in (None, 1):
        raise Declined("sample_weight and max_fpr are not supported")
    if not len(y_true) == len(y_score) > 0:
        raise BadInput("the labels and scores are empty, or differ in length")
    return Task("roc_corners", len(y_true), 1, "float64", "C")


def _score(y_true: Any, y_score: Any, **ignored: Any) -> Any:
    with validating():
        labels, scores = np.asarray(y_true), np.asarray(y_score)
    if labels.ndim != 1 or scores.ndim != 1 or labels.dtype.kind not in "biuf" or scores.dtype.kind != "f":
        raise Declined("only numeric labels and floating-point scores, one for each row, are supported")
    low, high = labels.min(), labels.max()
    if not all(abs(label) < 2**31 and label.is_integer() for label in (float(low), float(high))):
        raise Declined("the labels are not small whole numbers")
    positive = labels == high
    if np.count_nonzero(positive) + np.count_nonzero(labels == low) != len(labels):
        raise Declined("there are not exactly two classes")
    negatives, positives = roc_corners(as_floats(scores[:, None]), positive)
    return auc(negatives / negatives[-1], positives / positives[-1])


OVERRIDES = (Override(roc_auc_score, "__call__", _check, _score),)
