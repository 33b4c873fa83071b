"""Brings collections into this process, in one reading, if together they are small."""

from __future__ import annotations

import math
import uuid
from collections.abc import Sequence
from typing import Any

import dask.array as da
from dask.base import get_scheduler
from dask.optimization import cull
from dask.task_spec import Task, TaskRef

from sklearnex_uxl.data.dask.blocks import blocks_of, joined


def known_size(collections: Sequence[Any]) -> float:
    """In bytes, or NaN if only reading would tell."""
    is_plain = all(isinstance(each, da.Array) and not each.dtype.hasobject for each in collections)
    return sum(each.nbytes for each in collections) if is_plain else math.nan


def gathered(collections: Sequence[Any], most: int) -> list[Any] | None:
    """The collections in memory, or ``None`` if they take more than `most` bytes.

    Where the size is unknown, each task keeps its chunk back unless that is within its share of `most`. The
    first chunks go ahead, so that large data costs the reading of one chunk.
    """
    if (size := known_size(collections)) > most:
        return None
    graph, blocks = blocks_of(collections)
    scheduler, name = get_scheduler(collections=collections[:1]), f"sklearnex-gather-{uuid.uuid4().hex}"

    def weighed(chunk: Any, share: float) -> tuple[int, Any]:
        """A nested function travels by value, so the workers need not have this package."""
        from dask.sizeof import sizeof

        return (size := sizeof(chunk)), chunk if size <= share else None

    def fetch(chosen: slice, share: float) -> list[list[tuple[int, Any]]]:
        keys, tasks = [], dict(graph)
        for place, own in enumerate(blocks):
            keys.append([(name, place, share, at) for at in range(len(own.keys))][chosen])
            for key in keys[-1]:
                tasks[key] = Task(key, weighed, TaskRef(own.keys[key[-1]]), share / len(own.keys))
        return list(map(list, scheduler(cull(tasks, keys)[0], keys)))

    parts = None
    if math.isnan(size):
        first = fetch(slice(1), most)
        if sum(part[0][0] * len(own.keys) for part, own in zip(first, blocks, strict=True)) > most:
            return None
        parts = [a + b for a, b in zip(first, fetch(slice(1, None), most), strict=True)]
        if sum(size for part in parts for size, _ in part) > most:
            return None
    if parts is None or any(chunk is None for part in parts for _, chunk in part):
        parts = fetch(slice(None), math.inf)
    return [joined(*(chunk for _, chunk in part)) for part in parts]
