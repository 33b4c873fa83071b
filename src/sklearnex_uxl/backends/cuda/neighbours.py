"""The nearest rows in few dimensions, in the model's own kd-tree."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU, on_gpu
from sklearnex_uxl.backends.cuda.panels import has_norm, norm_of
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, Task
from sklearnex_uxl.operations.neighbours import ListSort, Nearest, Tree

_MOST_NEIGHBOURS, _MOST_COLUMNS = 256, 64


def _obstacle(is_ball_tree: bool, k: object, columns: int) -> str | None:
    if is_ball_tree:
        return "there is no kernel for ball trees"
    if columns > _MOST_COLUMNS or (isinstance(k, int) and k > _MOST_NEIGHBOURS):
        return f"the kernel holds up to {_MOST_NEIGHBOURS} neighbours and {_MOST_COLUMNS} columns"
    return None


@on_gpu
def nearest_in_tree(
    gpu: GPU, X: Array, tree: Tree, queries: Array, k: int, p: float, sort: ListSort
) -> Nearest:
    if obstacle := _obstacle(tree.radii is not None, k, X.shape[1]):
        raise Declined(obstacle)
    search, count = gpu.function("kd_tree.nearest", NORM=norm_of(p)), len(queries)
    gpu.space.require_room(16 * count * k, "the list of neighbours")
    boxes = gpu.put(tree.order, np.int64), *map(gpu.put, tree.bounds), tree.bounds.shape[1]
    found = gpu.empty((count, k), np.float64), gpu.empty((count, k), np.int64), gpu.empty(count, np.uint8)
    work = 100 * min(X.size, 10 * k * 2 ** X.shape[1])
    gpu.for_each_warp(search, count, work, (gpu.matrix(X), *boxes), gpu.matrix(queries), k, *found)
    sums, indices, tied = map(gpu.get, found)
    if len(rows := np.flatnonzero(tied)):
        sort(*(lists := (sums[rows], indices[rows])))
        sums[rows], indices[rows] = lists
    if not sums[:, -1].max() < np.inf:
        raise NotFinite
    return Nearest(np.sqrt(sums, out=sums) if p == 2 else sums, indices)


def _can_run(task: Task) -> str | None:
    return has_norm(task) or _obstacle(
        task.traits.get("search") == "ball_tree", task.traits.get("k"), task.columns
    )


KERNELS = {"nearest_in_tree": Kernel(nearest_in_tree, _can_run)}
