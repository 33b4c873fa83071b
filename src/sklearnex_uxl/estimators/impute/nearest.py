"""KNNImputer's transform. Stock fills the rows in which its own rounding picks among donors that differ."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.impute import KNNImputer

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, Task
from sklearnex_uxl.operations.tables import impute_nearest
from sklearnex_uxl.stock import imputers as stock
from sklearnex_uxl.stock.frames import uncounted

# Stock's distances then stay in the cache, but it prepares the donors again for each block of rows.
_BLOCK_MEGABYTES, _ROWS_PER_COLUMN = 8, 8


def _check(model: Any, X: Any) -> Task:
    if model.metric != "nan_euclidean" or model.weights not in ("uniform", "distance"):
        raise Declined("a callable metric or weights are not supported")
    if not model.copy:
        raise Declined("copy=False is not supported")
    if (donors := stock.donors(model)[0]).dtype not in inputs.FLOATS:
        raise Declined("the fitted rows are not float32 or float64")
    return auxiliary_task(X, others=len(donors))


def _with_nan(values: Array, is_missing: Array) -> Array:
    limit = np.sqrt(np.finfo(values.dtype).max / (4 * values.shape[1]))
    if not ((np.abs(values) < limit) | is_missing).all():
        raise NotFinite
    return np.where(is_missing, values.dtype.type(np.nan), values)


@uncounted
def _transform(model: Any, X: Any) -> Array:
    donors, is_absent, has_values = stock.donors(model)
    values = inputs.query_matrix(X, donors.shape[1], (np.float64, np.float32, np.float16))
    with inputs.editable():
        is_missing = stock.missing_mask(values, model.missing_values)
        rows = np.flatnonzero(is_missing[:, has_values].any(axis=1))
        # Stock rounds several sums of squares over the columns, in the precision of the narrower matrix.
        rounding = (4 + values.shape[1] ** 0.5) * float(
            max(np.finfo(own.dtype).eps for own in (values, donors))
        )
        problem = _with_nan(values, is_missing)[rows], _with_nan(donors, is_absent)
        filled = impute_nearest(
            *problem, min(model.n_neighbors, len(donors)), rounding, by_distance=model.weights == "distance"
        )
    out = values.copy("K")
    out[rows] = filled
    if model.keep_empty_features:
        out[:, ~has_values] = 0
    out = stock.with_indicator(model, out if model.keep_empty_features else out[:, has_values], is_missing)
    if not len(doubted := rows[np.isnan(filled[:, has_values]).any(axis=1)]):
        inputs.check_columns(model, X)
        return out
    megabytes = max(_BLOCK_MEGABYTES, 8 * _ROWS_PER_COLUMN * donors.size / 2**20)
    with config_context(working_memory=min(megabytes, get_config()["working_memory"])):
        out[doubted] = current_call().original(model, row_access.some_rows(X, doubted))
    return out


OVERRIDES = (Override(KNNImputer, "transform", _check, _transform, auxiliary=True),)
