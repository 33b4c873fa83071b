"""Methods that answer for each row alone, such as `predict` and `transform`. They return lazy collections."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl._estimators.chunked.data import chunked_call, errand_for
from sklearnex_uxl._operations.contract import Declined
from sklearnex_uxl._stock.gathering import known_row


def _answer(subject: type, method: str, model: Any, args: Any, kwargs: Any, chunk: Any) -> Any:
    # Dask may hold the chunk for other tasks, so a scaler must not work in place.
    if hasattr(model, "copy") and not (model.copy and not args and not kwargs):
        chunk = chunk.copy()
    return getattr(subject, method)(model, chunk, *args, **kwargs)


def made_up_row(model: Any, X: Any) -> Any:
    """A row in the form of X, on which stock raises and warns as it would about that form."""
    sample, row = chunked_call().engine.sample(X), known_row(model)
    if row is None or row.shape != sample.shape:
        return sample
    if hasattr(sample, "columns"):
        single = all(dtype == np.float32 for dtype in sample.dtypes)
        return type(sample)(row.astype(np.float32 if single else np.float64), columns=sample.columns)
    row = row.astype(sample.dtype if sample.dtype.kind == "f" else np.float64)
    return type(sample)(row) if issparse(sample) else row


def lazily(subject: type, method: str, model: Any, X: Any, /, *args: Any, **kwargs: Any) -> Any:
    """The `subject` class's method on each chunk, with the model as it is now."""
    call, work = chunked_call(), functools.partial(_answer, subject, method, model, args, kwargs)
    with call.as_stock(), np.errstate(all="ignore"):
        like = work(made_up_row(model, X))
    if hasattr(like, "columns") and not hasattr(like, "iloc"):
        raise Declined('its chunks are pandas frames, so set_output takes only "default" or "pandas"')
    return call.engine.mapped(X, functools.partial(errand_for(X, model).call, work), like, method)
