"""LabelEncoder and LabelBinarizer. Stock's method runs on the distinct labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.preprocessing import LabelBinarizer, LabelEncoder

from sklearnex_uxl.data import columns
from sklearnex_uxl.data.spec import LABELS, auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import distinct, inputs
from sklearnex_uxl.operations.contract import Declined, Task
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.shortcuts import may_warn_of_classes


def _check(model: Any, labels: Any) -> Task:
    return auxiliary_task(labels)


@uncounted
def _on_distinct(model: Any, y: Any) -> Any:
    with inputs.validating():
        values = columns.vector(y)
    if values is None or not len(values):
        raise Declined("only a plain vector of labels is supported")
    if type(y) in (list, tuple) and len(set(map(type, y))) > 1:
        raise Declined("the list holds labels of several types")
    labels, codes = distinct.coded(values)
    if columns.is_polars_text(values):  # which NumPy reads in its own way, outside a frame
        labels = np.asarray(type(values)(labels.tolist(), dtype=values.dtype))
    elif type(values) is not np.ndarray and labels.dtype != object:
        raise Declined("nullable or categorical numbers are not supported")
    if may_warn_of_classes(len(labels), len(codes)):
        raise Declined("most labels are distinct")
    if may_warn_of_classes(len(labels), len(labels)):
        labels = np.tile(labels, 2)
    with inputs.validating():
        result = current_call().original(model, labels)
    if result is model:
        return model
    if type(result) is np.ndarray:
        return result.take(codes, axis=0)
    out = result[codes]
    out.indices, out.indptr = (
        own.astype(result.indices.dtype, copy=False) for own in (out.indices, out.indptr)
    )
    return out


OVERRIDES = tuple(
    Override(subject, method, _check, _on_distinct, accepts=LABELS, auxiliary=True)
    for subject, methods in (
        (LabelEncoder, ("fit", "fit_transform", "transform")),
        (LabelBinarizer, ("fit", "transform")),
    )
    for method in methods
)
