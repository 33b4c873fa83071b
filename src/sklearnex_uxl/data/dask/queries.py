"""Methods that answer for each row alone, such as `predict` and `transform`. They return lazy collections."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.chunks import ChunkedArray
from sklearnex_uxl.data.dask import blocks, lazy
from sklearnex_uxl.data.dask.concurrency import WorkerConcurrency
from sklearnex_uxl.data.dask.source import on_chunk
from sklearnex_uxl.data.host_input import Call
from sklearnex_uxl.operations.contract import Declined
from sklearnex_uxl.operations.stand_in import NeedsHost
from sklearnex_uxl.stock import dask_guard as stock


def _answer(subject: type, method: str, model: Any, args: Any, kwargs: Any, chunk: Any) -> Any:
    # Dask may hold the chunk for other tasks, so a scaler must not work in place.
    if hasattr(model, "copy") and not (model.copy and not args and not kwargs):
        chunk = chunk.copy()
    return getattr(subject, method)(model, chunk, *args, **kwargs)


def _meta_row(model: Any, X: Any) -> Any:
    """A row in the form of X. Dask must know a result's form before it reads, and only the method tells."""
    sample, row = blocks.sample(X), stock.known_row(model)
    if row is None or row.shape != sample.shape:
        return sample
    if hasattr(sample, "columns"):
        single = all(dtype == np.float32 for dtype in sample.dtypes)
        return type(sample)(row.astype(np.float32 if single else np.float64), columns=sample.columns)
    row = row.astype(sample.dtype if sample.dtype.kind == "f" else np.float64)
    return type(sample)(row) if issparse(sample) else row


def _mapped(X: Any, work: Callable[[Any], Any], like: Any, method: str) -> Any:
    if hasattr(like, "columns") and not hasattr(like, "iloc"):
        raise Declined('its chunks are pandas frames, so set_output takes only "default" or "pandas"')
    return lazy.mapped(X, work, like, method)


def lazily(call: Call, method: str, model: Any, X: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The method on each chunk, with the model as it is now. Errors about the form of X are raised here."""
    work = functools.partial(_answer, call.override.subject, method, model, args, kwargs)
    with call.suspending_patches(), np.errstate(all="ignore"):
        like = work(_meta_row(model, X))
    return _mapped(X, functools.partial(call.on_workers(WorkerConcurrency.around(X)), work), like, method)


def _computed(operate: Callable[..., Any], *arguments: Any) -> Any:
    return operate(on_chunk, *arguments)[0][0]


def as_collection(call: Call, result: ChunkedArray, X: Any) -> Any:
    """What a fit computed for each row of the collection X, in the container that `set_output` asks for."""
    given, like = result.source.array(0), result.form
    step = result.apply(np.asarray)
    if call.override.method == "fit_transform":
        step, like = (
            result.apply(stock.wrap_output, given, call.estimator),
            stock.wrap_output(like, given.form, call.estimator),
        )
    if step.places() != {0}:
        raise NeedsHost("its result for a row needs more than that row of X")
    return _mapped(
        X, functools.partial(_computed, result.source.operate, step, [], [0]), like, call.override.method
    )
