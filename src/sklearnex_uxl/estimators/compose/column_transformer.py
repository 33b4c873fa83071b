"""ColumnTransformer's transform of a data frame, without a smaller frame, a task and a check for each step.

A step that `steps` does not know gets its columns and its own ``transform``, as from stock.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.compose import ColumnTransformer
from sklearn.utils import _safe_indexing

from sklearnex_uxl.data import columns
from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.compose import steps
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.stock import compose as stock
from sklearnex_uxl.stock.encoders import csr_type, wraps_output
from sklearnex_uxl.stock.frames import uncounted

# A sparse result of so few cells is made dense first, which is quicker than SciPy's stacking.
_FEW_CELLS = 30_000


def _check(model: Any, X: Any, **parameters: Any) -> Task:
    is_frame = columns.is_pandas(X) or (columns.is_polars(X) and stock.takes_for_a_frame(X))
    if not is_frame or not hasattr(model, "feature_names_in_"):
        raise Declined("only a data frame, after a fit on one, would gain")
    config = get_config()
    if parameters or config["enable_metadata_routing"] or config["array_api_dispatch"]:
        raise Declined("metadata routing and array API dispatch are not supported")
    if wraps_output(model) or model.n_jobs not in (None, 1):
        raise Declined("set_output and several jobs are not supported")
    return auxiliary_task(X)


def _compressed(values: Array) -> Any:
    rows, indices = values.nonzero()
    starts = rows.searchsorted(np.arange(len(values) + 1)).astype(np.int32)
    return csr_type()((values[rows, indices], indices.astype(np.int32), starts), shape=values.shape)


def _directly(transformer: Any, X: Any, labels: list[str], places: list[int], dense: bool) -> Any:
    """``None`` if the step must run itself."""
    chosen = steps.Selection([labels[at] for at in places], [columns.column(X, at) for at in places])
    with suppress(Declined), inputs.editable():
        return steps.transform(transformer, chosen, dense=dense)
    return None


@uncounted
def _as_stock(transformer: Any, X: Any, names: Array, is_vector: bool) -> Any:
    try:
        return current_call().outside(
            transformer.transform, _safe_indexing(X, names[0] if is_vector else names, axis=1)
        )
    except ValueError as error:
        if "Expected 2D array" in str(error):  # stock has words of its own for it
            raise BadInput("a step was given a vector for a matrix") from None
        raise


@uncounted
def _transform(model: Any, X: Any) -> Any:
    rows, labels = X.shape[0], columns.names(X) or []
    place_of = dict(zip(labels, range(len(labels)), strict=True))
    with inputs.editable():
        parts, fitted = list(stock.fitted_parts(model)), model.feature_names_in_.tolist()
        wanted = [[place_of[fitted[place]] for place in part[1]] for part in parts]
        width = max(own.stop for own in model.output_indices_.values())
    if not parts:
        raise Declined("no column is kept")
    dense = not model.sparse_output_ or rows * width <= _FEW_CELLS
    results, is_own = [], []
    for (transformer, places, is_vector, weight), own in zip(parts, wanted, strict=True):
        result = (
            None if is_vector or not own else _directly(transformer, X, labels, own, dense and weight is None)
        )
        is_own.append(type(result) is np.ndarray and result.dtype.kind in "biuf")
        if result is None:
            result = _as_stock(transformer, X, model.feature_names_in_[places], is_vector)
        results.append(result if weight is None else result * weight)
    if not model.sparse_output_:
        return np.hstack(results) if all(is_own) else stock.stack(model, results, rows)
    if dense and all(is_own) and all(result.dtype == np.float64 for result in results):
        return _compressed(np.hstack(results))
    if dense:
        results = [csr_type()(result) if own else result for result, own in zip(results, is_own, strict=True)]
    return stock.stack(model, results, rows)


OVERRIDES = (
    Override(
        ColumnTransformer,
        "transform",
        _check,
        _transform,
        auxiliary=True,
        bypassed_transformers=steps.TRANSFORMERS,
    ),
)
