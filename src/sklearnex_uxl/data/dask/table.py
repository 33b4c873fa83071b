"""Passes over X, y and weights, cut at the same rows.

A pass is a graph of pure tasks whose shape depends on the number of chunks alone. So its result is the same
whichever worker runs what, and Dask can run a lost task again.
"""

from __future__ import annotations

import functools
import uuid
from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import Any

from dask.base import get_scheduler
from dask.core import get_dependencies
from dask.task_spec import DataNode

from sklearnex_uxl.data.chunks import Each, is_collection
from sklearnex_uxl.data.dask.blocks import Blocks, blocks_of, cut, joined, known_lengths
from sklearnex_uxl.data.dask.serialization import add_task, serialized, serialized_for
from sklearnex_uxl.operations.contract import merged

# Takes one chunk of each of a table's parts, and then the chunk's own arguments, if any.
Work = Callable[..., Any]

_FAN_IN = 8

_UNSTEADY = "the chunks do not have the numbers of rows that the collection states, or had in an earlier pass"


class UnequalLengths(ValueError):
    """The arguments are the numbers of rows of a table's parts."""


def _name(step: str) -> str:
    return f"sklearnex-{step}-{uuid.uuid4().hex}"


def _length(chunk: Any) -> int:
    return chunk.shape[0] if hasattr(chunk, "shape") else len(chunk)


def _on_chunk(work: Work, own: tuple[Any, ...], index: int, *chunks: Any) -> tuple[dict[int, Any], Any]:
    """The chunks' lengths by their number, and the work's result if they are equal."""
    lengths = tuple(map(_length, chunks))
    return {index: lengths}, work(*chunks, *own) if lengths[0] and len(set(lengths)) == 1 else None


def _merge(*results: Any) -> Any:
    while len(results) > 1:
        results = tuple(functools.reduce(merged, results[at : at + 2]) for at in range(0, len(results), 2))
    return results[0]


class Table:
    """The first part is a collection, and sets the cuts. The others may be in memory.

    Work skips empty chunks. `each` chooses chunks by number, and gives each its own arguments.
    """

    def __init__(self, parts: Sequence[Any], lengths: tuple[int, ...] | None = None) -> None:
        self._parts = parts
        self._known_lengths = lengths or known_lengths(parts[0])
        self._graph: dict[Any, Any] = {}
        self._blocks: dict[int, Blocks] = {}
        self._cuts: list[list[Any]] | None = None  # each part's keys, once they are sure to match

    @property
    def lengths(self) -> tuple[int, ...] | None:
        return self._blocks[0].lengths or self._known_lengths if self._blocks else self._known_lengths

    def _plan(self) -> None:
        """It takes milliseconds, so it waits for a pass."""
        if not self._blocks:
            lazy = {place: part for place, part in enumerate(self._parts) if is_collection(part)}
            self._graph, blocks = blocks_of(list(lazy.values()))
            self._blocks = dict(zip(lazy, blocks, strict=True))

    def reduce(self, work: Work, each: Each | None = None) -> Any:
        """The results `merged`, in an order that depends on the number of chunks alone."""
        return self._pass(work, each, merge=True)[0]

    def collect(self, work: Work, each: Each | None = None) -> dict[int, Any]:
        results = self._pass(work, each, merge=False)
        return {index: result for index, result in results.items() if result is not None}

    def _compute(self, tasks: dict[Any, Any], keys: list[Any]) -> Sequence[Any]:
        known, graph, wanted = {**self._graph, **tasks}, {}, list(keys)
        while wanted:
            # A key that is not known is a persisted chunk's, which the cluster holds.
            if (key := wanted.pop()) in known and key not in graph:
                graph[key] = known[key]
                wanted += get_dependencies(known, key)
        return get_scheduler(collections=[self._parts[0]])(graph, keys)

    def _may_match(self) -> bool:
        """Whether the parts are likely to be cut alike, though only a pass can tell."""
        blocks = self._blocks.values()
        return (
            len(blocks) == len(self._parts)
            and len({len(own.keys) for own in blocks}) == 1
            and any(own.lengths is None for own in blocks)
        )

    def count(self) -> None:
        """Find the lengths that are unknown, in a pass of their own."""
        self._plan()
        name, payload, tasks = _name("count"), serialized(_length), dict[Any, Any]()
        unknown = {place: own.keys for place, own in self._blocks.items() if own.lengths is None}
        for place, keys in unknown.items():
            for index, key in enumerate(keys):
                add_task(tasks, (name, place, index), payload, [key])
        counts = iter(self._compute(tasks, list(tasks)) if tasks else ())
        for place, keys in unknown.items():
            self._blocks[place] = Blocks(keys, tuple(next(counts) for _ in keys))

    def _align(self) -> list[list[Any]]:
        self.count()
        totals = [
            sum(self._blocks[place].lengths or ()) if place in self._blocks else _length(part)
            for place, part in enumerate(self._parts)
        ]
        if len(set(totals)) > 1:
            raise UnequalLengths(*totals)
        spans = list(pairwise(accumulate(self.lengths or (), initial=0)))
        return [self._recut(place, spans) for place in range(len(self._parts))]

    def _recut(self, place: int, spans: list[tuple[int, int]]) -> list[Any]:
        """Keys for a part's rows in each span. Empty spans need none."""
        own, name, join = self._blocks.get(place), _name("align"), serialized(joined)
        if own is not None and own.lengths == self.lengths:
            return own.keys
        edges = list(accumulate(own.lengths or (), initial=0)) if own else []
        for index, (start, stop) in enumerate(spans):
            if own is None:
                self._graph[name, index] = DataNode((name, index), cut(start, stop, self._parts[place]))
                continue
            pieces = []
            while start < stop:
                source = bisect_right(edges, start) - 1
                end = min(stop, edges[source + 1])
                piece = functools.partial(cut, start - edges[source], end - edges[source])
                pieces.append((f"piece-{name}", index, source))
                add_task(self._graph, pieces[-1], serialized(piece), [own.keys[source]])
                start = end
            add_task(self._graph, (name, index), join, pieces)
        return [(name, index) for index in range(len(spans))]

    def _pass(self, work: Work, each: Each | None, merge: bool) -> dict[int, Any]:
        self._plan()
        if self._cuts is None and each is None and self._may_match():
            keys = [own.keys for own in self._blocks.values()]
            seen, results = self._run(keys, work, dict.fromkeys(range(len(keys[0])), ()), merge)
            for place, own in self._blocks.items():
                self._blocks[place] = Blocks(own.keys, tuple(seen[index][place] for index in sorted(seen)))
            if all(len(set(lengths)) == 1 for lengths in seen.values()):
                self._cuts = keys
                return results
        self._cuts = self._cuts or self._align()
        lengths = self.lengths or ()
        chosen = dict.fromkeys(range(len(lengths)), ()) if each is None else each
        if not (chosen := {index: chosen[index] for index in sorted(chosen) if lengths[index]}):
            return {0: None}
        seen, results = self._run(self._cuts, work, chosen, merge)
        if any(set(found) != {lengths[index]} for index, found in seen.items()):
            raise ValueError(_UNSTEADY)
        return results

    def _run(
        self, cuts: list[list[Any]], work: Work, chosen: Each, merge: bool
    ) -> tuple[dict[int, tuple[int, ...]], dict[int, Any]]:
        """The lengths that the tasks saw, and their results: by chunk, or merged as that of chunk zero."""
        name, tasks = _name("chunk"), dict[Any, Any]()
        shared = serialized_for(tasks, name, functools.partial(_on_chunk, work, ()))
        for index, own in chosen.items():
            payload = serialized(functools.partial(_on_chunk, work, own)) if own else shared
            add_task(tasks, (name, index), payload, [keys[index] for keys in cuts], index)
        level, payload = [(name, index) for index in chosen], serialized(_merge)
        while merge and len(level) > 1:
            name, groups = _name("merge"), [level[at : at + _FAN_IN] for at in range(0, len(level), _FAN_IN)]
            level = [(name, index) for index in range(len(groups))]
            for key, group in zip(level, groups, strict=True):
                add_task(tasks, key, payload, group)
        found = self._compute(tasks, level)
        seen = {index: lengths for own, _ in found for index, lengths in own.items()}
        return seen, dict(zip([0] if merge else chosen, (result for _, result in found), strict=True))
