"""Predictions with trees. They go to the device a few megabytes at a time, on each call."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU, Matrix, on_gpu
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, dense_only

_NAN, _INFINITE, _DAMAGE = 1, 2, 4
_BATCH_BYTES = 4 << 20
_ALIGNED_NODE_BYTES = 32


class _Trees(NamedTuple):
    """``Trees`` of tree_walks.cu."""

    records: Array
    starts: Array
    set_starts: Array
    sets: Array
    known: Array
    trees: int
    record_bytes: int
    side_offset: int


def _batches(nodes: list[Array]) -> Iterator[slice]:
    first, size = 0, 0
    for number, tree in enumerate(nodes, 1):
        if (size := size + tree.nbytes) >= _BATCH_BYTES or number == len(nodes):
            yield slice(first, number)
            first, size = number, 0


def _joined(gpu: GPU, arrays: list[Array]) -> Array:
    flat = [np.ascontiguousarray(each).reshape(-1).view(np.uint8) for each in arrays]
    return gpu.put(flat[0] if len(flat) == 1 else np.concatenate(flat))


def _starts(gpu: GPU, arrays: list[Array]) -> Array:
    return gpu.put(np.cumsum([0, *map(len, arrays)]), np.int64)


def _uploaded(gpu: GPU, nodes: list[Array]) -> _Trees:
    record = nodes[0].dtype
    side = record.fields["missing_go_to_left"][1]
    return _Trees(
        _joined(gpu, nodes), _starts(gpu, nodes), None, None, None, len(nodes), record.itemsize, side
    )


def _checked_rows(gpu: GPU, X: Array, allow_nan: bool, allow_infinity: bool) -> tuple[Matrix, Array]:
    """X on the device, and the word in which the walks report damage."""
    rows, found = gpu.matrix(X), gpu.zeros(1, np.int32)
    if forbidden := _NAN * (not allow_nan) | _INFINITE * (not allow_infinity):
        gpu.for_each(gpu.function("tree_walks.find_special_values"), X.size, rows, found)
        if gpu.get(found)[0] & forbidden:
            raise NotFinite
    return rows, found


def _result(gpu: GPU, out: Array, found: Array) -> Array:
    if gpu.get(found)[0] & _DAMAGE:
        raise Declined("a tree is damaged")
    return gpu.get(out)


@on_gpu
def tree_leaves(gpu: GPU, X: Array, nodes: list[Array], *, allow_nan: bool, allow_infinity: bool) -> Array:
    gpu.space.require_room(8 * len(nodes) * len(X), "the table of leaves")
    rows, found = _checked_rows(gpu, X, allow_nan, allow_infinity)
    out, walk = gpu.empty((len(nodes), len(X)), np.int64), gpu.function("tree_walks.leaves")
    for batch in _batches(nodes):
        gpu.for_each(walk, len(X), rows, _uploaded(gpu, nodes[batch]), batch.start, out, found)
    return _result(gpu, out, found)


def _by_column(gpu: GPU, start: Array) -> Array:
    return gpu.put(start.T) if start.any() else gpu.zeros(start.shape[::-1], np.float64)


@on_gpu
def tree_sums(
    gpu: GPU,
    X: Array,
    nodes: list[Array],
    values: list[Array],
    start: Array,
    *,
    scale: float,
    allow_nan: bool,
    allow_infinity: bool,
) -> Array:
    width, columns = math.prod(values[0].shape[1:]), start.shape[1]
    if columns % width or any(own.size != width * len(tree) for own, tree in zip(values, nodes, strict=True)):
        raise Declined("a tree's values do not match its nodes")
    rows, found = _checked_rows(gpu, X, allow_nan, allow_infinity)
    out, walk = _by_column(gpu, start), gpu.function("tree_walks.sums")
    for batch in _batches(nodes):
        model = _uploaded(gpu, nodes[batch]), batch.start, _joined(gpu, values[batch]), width, float(scale)
        gpu.for_each(walk, len(X), rows, *model, columns, out, found)
    by_row = gpu.xp.reshape(gpu.xp.reshape(out.T, (-1,)), start.shape)
    return _result(gpu, by_row, found)


@on_gpu
def boosted_sums(
    gpu: GPU, X: Array, nodes: list[Array], sets: list[Array], known: Array | None, start: Array
) -> Array:
    if known is not None and known.shape != (X.shape[1], 8):
        raise Declined("the known categories do not match X")
    rows, found = _checked_rows(gpu, X, True, True)
    out, sets = _by_column(gpu, start), sets or [np.empty((0, 8), np.uint32)] * len(nodes)
    known = None if known is None else _joined(gpu, [known.astype(np.uint32)])
    align, walk = gpu.function("tree_walks.align_boosted"), gpu.function("tree_walks.boosted_sums")
    for batch in _batches(nodes):
        count = sum(map(len, nodes[batch]))
        trees = _uploaded(gpu, nodes[batch])
        gpu.for_each(
            align, count, trees.records, count, aligned := gpu.empty(count * _ALIGNED_NODE_BYTES, np.uint8)
        )
        trees = trees._replace(
            records=aligned, set_starts=_starts(gpu, sets[batch]), sets=_joined(gpu, sets[batch]), known=known
        )
        gpu.for_each(walk, len(X), rows, trees, batch.start, start.shape[1], out, found)
    return _result(gpu, out, found).T


KERNELS = {
    "tree_leaves": Kernel(tree_leaves, dense_only),
    "tree_sums": Kernel(tree_sums, dense_only),
    "boosted_sums": Kernel(boosted_sums),
}
