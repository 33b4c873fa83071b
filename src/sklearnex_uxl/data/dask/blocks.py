"""Any collection as a graph and a list of chunks that hold whole rows, and the cutting of those."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.base import collections_to_expr
from dask.highlevelgraph import HighLevelGraph
from scipy import sparse

from sklearnex_uxl.data.chunks import is_collection
from sklearnex_uxl.data.dask.serialization import add_task, serialized
from sklearnex_uxl.operations.contract import Declined

# How the name of one task begins in each shuffle through disk, and in each one between workers.
_UNORDERED = ("zpartd-", "shuffle-barrier-")


class Blocks(NamedTuple):
    keys: list[Any]
    lengths: tuple[int, ...] | None


def cut(start: int, stop: int, chunk: Any) -> Any:
    """Rows by position. They are copied, so that they do not keep the whole chunk in memory."""
    rows = getattr(chunk, "iloc", chunk)[start:stop]
    return rows.copy() if hasattr(rows, "copy") else rows


def joined(*pieces: Any) -> Any:
    if sparse.issparse(pieces[0]):
        return sparse.vstack(pieces, format="csr")
    if not hasattr(pieces[0], "iloc"):
        return np.concatenate(pieces)
    import pandas

    return pandas.concat(pieces)


def _side_by_side(*pieces: Any) -> Any:
    return sparse.hstack(pieces, format="csr") if sparse.issparse(pieces[0]) else np.hstack(pieces)


def sample(part: Any) -> Any:
    """One row with the part's container, columns and dtypes. A collection's values are Dask's dummies."""
    if not is_collection(part):
        return cut(0, 1, part)
    if isinstance(part, da.Array):
        if any(map(math.isnan, part.shape[1:])):
            raise Declined("the number of columns is unknown, so call compute_chunk_sizes() first")
        row = np.ones((1, *part.shape[1:])[: part.ndim], part.dtype)
        return type(part._meta)(row) if sparse.issparse(part._meta) else row
    from dask.dataframe.utils import meta_nonempty

    # Made-up text must read as a number, so that only the real text can raise an error.
    frame = meta_nonempty(part._meta).iloc[:1]
    return frame.replace(r"^.*$", "1", regex=True) if _has_text(frame) else frame


def _has_text(frame: Any) -> bool:
    dtypes = [frame.dtype] if frame.ndim == 1 else list(frame.dtypes)
    return any(dtype.kind in "OU" for dtype in dtypes) and "category" not in map(str, dtypes)


def by_rows(array: da.Array) -> da.Array:
    """The array with each row in one chunk."""
    if array.ndim != 2 or array.numblocks[1] == 1:
        return array
    name, payload, layer = f"rows-{array.name}", serialized(_side_by_side), dict[Any, Any]()
    for index, row in enumerate(array.__dask_keys__()):
        add_task(layer, (name, index, 0), payload, row)
    graph = HighLevelGraph.from_collections(name, layer, [array])
    return da.Array(graph, name, (array.chunks[0], (array.shape[1],)), meta=array._meta)


def known_lengths(collection: Any) -> tuple[int, ...] | None:
    is_known = isinstance(collection, da.Array) and not math.isnan(collection.shape[0])
    return collection.chunks[0] if is_known else None


def keys_of(array: da.Array) -> list[Any]:
    return [(array.name, index, *[0] * (array.ndim - 1)) for index in range(array.numblocks[0])]


def lowered(frames: Sequence[Any], *, alone: bool = True) -> tuple[dict[Any, Any], list[list[Any]]]:
    """The graph and keys of frames, planned together, so that they share the reads and shuffles they can.

    Dask's whole optimiser would also join partitions, by a count that grows with their number and differs
    with the columns chosen. Chunks would then grow with the data, and X and y would be cut differently.

    Unless the plan is `alone`, its rows must match another plan's. Only a shuffle by tasks repeats its order.
    """
    with dask.config.set({} if alone else {"dataframe.shuffle.method": "tasks"}):
        plan = collections_to_expr(list(frames)).simplify().lower_completely().simplify()
        return dict(plan.__dask_graph__()), plan.__dask_keys__()


def _require_one_order(graphs: Iterable[Any]) -> None:
    """Rows are paired by position, which means nothing between two runs of a shuffle whose order varies."""
    names = ((str(key[0] if isinstance(key, tuple) else key) for key in graph) for graph in graphs)
    shuffles = {frozenset(name for name in each if name.startswith(_UNORDERED)) for each in names}
    if len(shuffles - {frozenset()}) > 1:
        raise ValueError(
            "X and y, or the weights, come from separate runs of a Dask shuffle, merge or sort. Its order of "
            "rows varies, so they would be paired wrongly. Call persist() on the frame before selecting them."
        )


def blocks_of(collections: Sequence[Any]) -> tuple[dict[Any, Any], list[Blocks]]:
    """One graph for all, in which what they have in common is computed once."""
    arrays = {place: by_rows(each) for place, each in enumerate(collections) if isinstance(each, da.Array)}
    frames = {place: each for place, each in enumerate(collections) if place not in arrays}
    found = {place: Blocks(keys_of(array), known_lengths(array)) for place, array in arrays.items()}
    graph: Any = HighLevelGraph.merge(*(array.dask for array in arrays.values()))
    plans: list[Any] = [array.dask for array in arrays.values()]
    if frames:
        tasks, keys = lowered(list(frames.values()), alone=not arrays)
        plans.append(tasks)
        graph = {**graph, **tasks}
        found.update({place: Blocks(own, None) for place, own in zip(frames, keys, strict=True)})
    if len(plans) > 1:
        _require_one_order(plans)
    blocks = [found[place] for place in range(len(collections))]
    return dict(da.optimize(graph, [own.keys for own in blocks])), blocks
