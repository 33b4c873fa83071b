"""DBSCAN, HDBSCAN and kernel densities. Every pair of rows is met, so a tree that is given goes unused."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from sklearnex_uxl.backends.cuda import groups
from sklearnex_uxl.backends.cuda.launching import GPU, WARP, on_gpu
from sklearnex_uxl.backends.cuda.panels import Panels, has_norm, norm_of, packed, padded
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite
from sklearnex_uxl.operations.density import Edges, Guide, Sphere, Window
from sklearnex_uxl.operations.neighbours import Tree

_PRIM_THREADS = 256
_PRIM_VALUES_PER_LAUNCH = 2**35
_FEWEST_PANELS_PER_PART = 16


def _limits(radius: float, p: float) -> tuple[float, float]:
    """The greatest sums within the radius: where stock compares a row's sum, and where a box's root."""
    if p != 2:
        return radius, radius
    near = radius * radius + np.spacing(radius * radius) * np.arange(-3, 4)
    inside = [float(each) for each in near if each >= 0 and math.pow(each, 0.5) <= radius]
    return radius * radius, max(inside, default=radius * radius)


class _Ball:
    """The test of whether two rows lie within a radius. Float32 rows are first compared in float32."""

    def __init__(self, gpu: GPU, X: Array, radius: float, p: float) -> None:
        self._gpu, self._X = gpu, X
        inside, outside = sorted(_limits(float(radius), p))
        is_single = X.dtype == np.float32 and 1e-25 < inside < 1e30 and X.shape[1] < 2**16
        # A difference of floats is rounded once, so a sum's error is relative, however far out the rows lie.
        error = (X.shape[1] + 8) * 2.0**-23 * is_single
        self.radius = inside * (1 - error), inside, outside, outside * (1 + error), gpu.zeros(1, np.int32)
        self._dtype = np.float32 if is_single else np.float64
        self._macros = {"NORM": norm_of(p, fused=is_single), "REAL": "float" if is_single else "double"}

    def function(self, name: str) -> Any:
        return self._gpu.function(f"dbscan.{name}", **self._macros)

    def panels(self, chosen: Array | None = None) -> Panels:
        return packed(self._gpu, self._X, chosen, dtype=self._dtype)

    def require_decided(self) -> None:
        if self._gpu.get(self.radius[-1])[0]:
            raise Declined("two rows lie within a rounding error of eps apart")


def _parts(gpu: GPU, queries: Panels, others: Panels) -> int:
    """Into how many the others are cut, so that few queries still fill the card."""
    return max(1, min(2 * gpu.resident_warps // queries.panels, others.panels // _FEWEST_PANELS_PER_PART))


@on_gpu
def weight_within(
    gpu: GPU, X: Array, tree: Tree | None, weights: Array | None, radius: float, p: float, enough: float
) -> Array:
    ball = _Ball(gpu, X, radius, p)
    rows = ball.panels()
    totals = gpu.empty(rows.panels * WARP, np.float64)
    arguments = rows, gpu.put(weights, np.float64), ball.radius, float(enough), totals
    gpu.for_each_warp(ball.function("weight_within"), rows.panels, rows.work, *arguments)
    ball.require_decided()
    return gpu.get(totals)[: len(X)]


@on_gpu
def density_clusters(gpu: GPU, X: Array, tree: Tree | None, core: Array, radius: float, p: float) -> Array:
    ball, labels = _Ball(gpu, X, radius, p), np.full(len(X), -1, np.int64)
    if not core.any():
        return labels
    cores = ball.panels(np.flatnonzero(core))
    roots = gpu.put(numbers := np.arange(cores.rows, dtype=np.int32))
    gpu.for_each_warp(ball.function("link_cores"), cores.panels, cores.work, cores, ball.radius, roots)
    gpu.for_each(ball.function("flatten"), cores.rows, roots, cores.rows)
    found = gpu.get(roots)
    by_root = np.append(np.cumsum(found == numbers) - 1, -1)
    labels[core] = by_root[found]
    if not core.all():
        others = ball.panels(np.flatnonzero(~core))
        lowest, parts = gpu.put(np.full(others.rows, cores.rows, np.int32)), _parts(gpu, others, cores)
        arguments = others, cores, parts, ball.radius, roots, lowest
        gpu.for_each_warp(
            ball.function("join_borders"), others.panels * parts, cores.work / parts, *arguments
        )
        labels[~core] = by_root[gpu.get(lowest)]
    ball.require_decided()
    return labels


@on_gpu
def core_distances(gpu: GPU, X: Array, tree: Tree | None, k: int, p: float) -> Array:
    search, rows = gpu.function("hdbscan.core_distances", NORM=norm_of(p), REAL="double"), packed(gpu, X)
    slots = rows.panels * WARP
    gpu.space.require_room(8 * slots * k, "the search for core distances")
    heaps, core = gpu.empty(slots * k, np.float64), gpu.empty(slots, np.float64)
    gpu.for_each_warp(search, rows.panels, rows.work, rows, k, heaps, core)
    if not (found := gpu.get(core)[: len(X)]).max() < np.inf:
        raise NotFinite
    return found


@on_gpu
def spanning_tree(
    gpu: GPU, X: Array, guide: Guide | None, core: Array, alpha: float, p: float, sphere: Sphere | None
) -> Edges:
    if guide is None or sphere is not None:
        raise Declined("precomputed and haversine distances are searched on the host")
    prim, rows, count = gpu.function("hdbscan.prim", NORM=norm_of(p), REAL="double"), packed(gpu, X), len(X)
    blocks = groups.electing_blocks(gpu, math.ceil(count / _PRIM_THREADS))
    costs, (sources, joined) = gpu.empty(count, np.float64), (gpu.zeros(count, np.int64) for _ in range(2))
    given = rows, gpu.put(core, np.float64), float(alpha)
    state = gpu.put(np.full(count, np.inf)), costs, sources, joined
    step = max(1, min(_PRIM_VALUES_PER_LAUNCH // X.size, 2**15))
    for first in range(1, count, step):
        last = min(first + step, count)
        mail = groups.mail(gpu, blocks)
        gpu.launch(prim, blocks, _PRIM_THREADS, *given, first, last, *state, mail, cooperative=True)
        gpu.space.driver.synchronise()
        progress.from_kernel("rows", count, last)
    targets = gpu.get(joined)[1:]
    edges = Edges(gpu.get(sources)[targets], targets, gpu.get(costs)[targets])
    if not np.isfinite(edges.costs).all():
        raise NotFinite
    return edges


@on_gpu
def log_kernel_sums(
    gpu: GPU,
    X: Array,
    tree: Tree,
    weights: Array | None,
    queries: Array,
    window: Window,
    p: float,
    *,
    on_sphere: bool,
) -> Array:
    if on_sphere:
        raise Declined("haversine distances are searched on the host")
    is_endless = window.shape in ("gaussian", "exponential")
    macros = {"NORM": norm_of(p, fused=is_endless), "REAL": "double", "SHAPE": window.shape}
    rows, asked = packed(gpu, X), packed(gpu, queries)
    weights = padded(np.ones(len(X)) if weights is None else np.asarray(weights, np.float64), 0)
    parts = _parts(gpu, asked, rows)
    out = gpu.empty((parts, len(queries)), np.float64)
    arguments = asked, rows, parts, gpu.put(np.log(weights) if is_endless else weights), window.bandwidth, out
    sums = gpu.function("kernel_density.log_sums", **macros)
    gpu.for_each_warp(sums, asked.panels * parts, rows.work / parts, *arguments)
    return np.logaddexp.reduce(gpu.get(out))


KERNELS = {
    "weight_within": Kernel(weight_within, has_norm),
    "density_clusters": Kernel(density_clusters, has_norm),
    "core_distances": Kernel(core_distances, has_norm),
    "spanning_tree": Kernel(spanning_tree, has_norm),
    "log_kernel_sums": Kernel(log_kernel_sums, has_norm),
}
