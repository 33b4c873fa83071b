"""Lazy results that have a row for each row of X, and are cut as X is."""

from __future__ import annotations

import functools
import math
import operator
import uuid
from typing import Any

import dask.array as da
import numpy as np
from dask import delayed
from dask.highlevelgraph import HighLevelGraph

from sklearnex_uxl.data.dask.blocks import by_rows, keys_of, lowered
from sklearnex_uxl.data.dask.serialization import add_task, run_serialized, serialized, serialized_for
from sklearnex_uxl.data.dask.table import Work


def _emptied(like: Any) -> Any:
    if isinstance(like, tuple | list):
        return type(like)(map(_emptied, like))
    return getattr(like, "iloc", like)[:0]


def _unless_empty(work: Work, empty: Any, chunk: Any) -> Any:
    return work(chunk) if chunk.shape[0] else empty


def _values(work: Work, chunk: Any) -> Any:
    return np.asarray(work(chunk))


def _with_layer(graph: HighLevelGraph, name: str, layer: dict[Any, Any], needs: set[str]) -> HighLevelGraph:
    return HighLevelGraph({**graph.layers, name: layer}, {**graph.dependencies, name: needs})


def _frame(X: Any, work: Work, like: Any, label: str) -> Any:
    import dask.dataframe as dd

    if isinstance(X, da.Array):
        values = mapped(X, functools.partial(_values, work), np.asarray(like), label)
        return dd.from_dask_array(values, columns=like.columns)
    empty = _emptied(like)
    payload = delayed(serialized(functools.partial(_unless_empty, work, empty)), traverse=False)
    # A lambda travels by value, as `run_serialized` does.
    return X.map_partitions(
        lambda chunk, payload: run_serialized(payload, chunk), payload, meta=empty, enforce_metadata=False
    )


def mapped(X: Any, work: Work, like: Any, label: str) -> Any:
    """What `work` gives for each chunk. `like` is its result for one row: an array, a frame, or several."""
    if hasattr(like, "columns"):
        return _frame(X, work, like, label)
    name, empty = f"{label}-{uuid.uuid4().hex}", _emptied(like)
    if isinstance(X, da.Array):
        X = by_rows(X)
        graph, source, keys, lengths = X.dask, X.name, keys_of(X), X.chunks[0]
    else:
        tasks, (keys,) = lowered([X], alone=False)
        source, lengths = f"frame-{name}", (math.nan,) * len(keys)
        graph = HighLevelGraph.from_collections(source, tasks)
    layer: dict[Any, Any] = {}
    payload = serialized_for(layer, name, functools.partial(_unless_empty, work, empty))

    def array(graph: HighLevelGraph, name: str, empty: Any) -> da.Array:
        return da.Array(graph, name, (lengths, *((size,) for size in empty.shape[1:])), meta=empty)

    several = isinstance(like, tuple | list)
    corner = () if several else (0,) * (empty.ndim - 1)
    for index, key in enumerate(keys):
        add_task(layer, (name, index, *corner), payload, [key])
    graph = _with_layer(graph, name, layer, {source})
    if not several:
        return array(graph, name, empty)

    def member(place: int) -> da.Array:
        own, corner = f"part{place}-{name}", (0,) * (empty[place].ndim - 1)
        picks = {(own, at, *corner): (operator.getitem, (name, at), place) for at in range(len(keys))}
        return array(_with_layer(graph, own, picks, {name}), own, empty[place])

    return type(like)(map(member, range(len(like))))
