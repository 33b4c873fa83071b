"""The scalers, in one pass. A collection is one batch, so `partial_fit` adds it to those before."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl._estimators import running
from sklearnex_uxl._estimators.chunked.data import Chunk, Data, chunked_call
from sklearnex_uxl._operations.contract import NotFinite
from sklearnex_uxl._operations.moments import ColumnMoments, column_moments
from sklearnex_uxl._operations.scaling import Extremes, column_extremes
from sklearnex_uxl._stock import scalers as stock


def _batch(model: Any, X: Any, sample_weight: Any = None) -> Data:
    first = not hasattr(model, "n_samples_seen_")
    return Data.for_fit(model, X, sample_weight=sample_weight, allows_nan=True, reset=first)


def _moments(chunk: Chunk) -> ColumnMoments:
    return column_moments(chunk.X, chunk.weights)


def _add_moments(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
    data = _batch(model, X, sample_weight)
    batch = data.reduce(_moments)
    count: Any = getattr(model, "n_samples_seen_", 0)
    if np.size(count) == 1:
        count = np.repeat(count, data.columns).astype(data.dtype if data.weighted else np.int64)
    if not hasattr(model, "scale_"):
        model.mean_, model.var_ = 0.0, 0.0 if model.with_std else None
    if model.with_mean or model.with_std:
        model.mean_, model.var_, count = running.merged(model.mean_, model.var_, count, batch, data.weighted)
    else:
        model.mean_, model.var_, count = None, None, count + (len(data) - batch.missing).astype(count.dtype)
    model.n_samples_seen_ = count[0] if count.min() == count.max() else count
    model.scale_ = stock.standard_scale(model) if model.with_std else None
    return model


def _extremes(chunk: Chunk) -> Extremes:
    found = column_extremes(chunk.X)
    if np.isneginf(found.lowest).any() or np.isposinf(found.highest).any():
        raise NotFinite
    return found


def _add_extremes(model: Any, X: Any, y: Any = None) -> Any:
    """Two rows, the lowest values and the highest, teach stock all that the batch would."""
    first = not hasattr(model, "n_samples_seen_")
    data = _batch(model, X)
    found = data.reduce(_extremes)
    rows = np.where(found.lowest <= found.highest, [found.lowest, found.highest], np.nan).astype(data.dtype)
    if hasattr(model, "feature_names_in_") and (first or hasattr(data.sample_X, "columns")):
        rows = type(data.sample_X)(rows, columns=model.feature_names_in_)
    with data.call.as_stock():
        data.call.original(model, rows)
    model.n_samples_seen_ += len(data) - len(rows)
    return model


def _fit(model: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
    """Stock's forgets the earlier batches, and calls `partial_fit`."""
    if isinstance(model, StandardScaler) and not stock.STANDARD_FIT_IS_PARTIAL_FIT:
        stock.forget_batches(model)
        return _add_moments(model, X, *args, **kwargs)
    return chunked_call().original(model, X, *args, **kwargs)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    return _fit if method == "fit" else _add_moments if subject is StandardScaler else _add_extremes
