"""Silhouettes, for the distances that need every pair of rows."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU, WARP, on_gpu
from sklearnex_uxl.backends.cuda.panels import packed, padded
from sklearnex_uxl.backends.shifting import middle, sample_rows
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, Task, dense_only
from sklearnex_uxl.operations.pairwise import Measure

_NORMS = {
    ("expansion", "root"): "kProducts",
    ("squares", "root"): "kFusedSquares",
    ("manhattan", "none"): "kManhattan",
    ("chebyshev", "none"): "kChebyshev",
}
_FEWEST_PRODUCT_COLUMNS = 16
# A row whose squared length is more times the usual one would lose its distances to its like in a product.
_MOST_SPREAD = 1e3
_MOST_PADDING = 6


@on_gpu
def cluster_distances(gpu: GPU, X: Array, starts: Array, measure: Measure) -> tuple[Array, Array]:
    sizes, norm = np.diff(starts), _NORMS[measure[:2]]
    slots = -(-sizes // WARP) * WARP
    if slots.sum() > _MOST_PADDING * len(X) + 4096:
        raise Declined("the clusters are too small to fill the kernel's tiles")
    labels, chosen = np.repeat(np.arange(len(sizes)), sizes), np.full(slots.sum(), -1)
    chosen[np.arange(len(X)) + (slots.cumsum() - slots - starts[:-1])[labels]] = np.arange(len(X))
    origin, labels = middle(sample_rows(X)), padded(labels, -1)
    norms, their_norms = gpu.empty(len(labels), np.float64), gpu.empty(len(chosen), np.float64)
    rows = packed(gpu, X, origin=origin, norms=norms)
    squares = gpu.get(norms)[: len(X)]
    if not squares.max() ** 0.5 + np.abs(origin).max() < (np.finfo(X.dtype).max / 16 / X.shape[1]) ** 0.5:
        raise NotFinite
    is_spread = squares.max() > _MOST_SPREAD * np.median(squares[:: len(X) // 1024 + 1])
    if norm == "kProducts" and (X.shape[1] < _FEWEST_PRODUCT_COLUMNS or is_spread):
        norm = "kFusedSquares"
    clustered = packed(gpu, X, chosen, origin=origin, norms=their_norms)
    own, nearest = gpu.empty(len(labels), np.float64), gpu.empty(len(labels), np.float64)
    gpu.for_each_warp(
        gpu.function("silhouette.cluster_distances", NORM=norm, REAL="double"),
        rows.panels,
        clustered.work,
        *(rows, norms, gpu.put(labels, np.int32)),
        *(clustered, their_norms, gpu.put(sizes, np.int64), len(sizes), own, nearest),
    )
    return gpu.get(own)[: len(X)], gpu.get(nearest)[: len(X)]


def _can_run(task: Task) -> str | None:
    if task.traits["measure"][:2] not in _NORMS:
        return "this distance needs only each cluster's sums, which the host finds"
    return dense_only(task)


KERNELS = {"cluster_distances": Kernel(cluster_distances, _can_run)}
