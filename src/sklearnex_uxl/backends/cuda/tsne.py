"""t-SNE's descent. The library sorts the points' keys, and nothing returns to the host between steps."""

from __future__ import annotations

import math

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU, WARP, on_gpu
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite
from sklearnex_uxl.operations.tsne import Progress

_STAGES = ("bound", "locate", "arrange", "build", "repel", "add_totals", "move")
_FARTHEST = 1e18
_REPELLING_THREADS = 64


class BarnesHutDescent:
    def __init__(
        self,
        gpu: GPU,
        start: Array,
        affinities: Array,
        *,
        angle: float,
        learning_rate: float,
        momentum: float,
        least_gain: float,
    ) -> None:
        self._rows, axes = rows, _ = start.shape
        gpu.space.require_room(8 * affinities.nnz + 256 * rows, "t-SNE")
        self._stages = [gpu.function(f"tsne.{name}", DIMS=axes) for name in _STAGES]
        self._square_angle = float(angle) ** 2
        matrix = (
            gpu.put(affinities.data, np.float32),
            *(gpu.put(each, np.int32) for each in (affinities.indices, affinities.indptr)),
        )
        self._positions = gpu.put(start.astype(np.float64))
        motion = (
            *(self._positions, gpu.zeros(start.shape, np.float64), gpu.put(np.ones(start.shape))),
            *map(float, (learning_rate, momentum, least_gain)),
            start.dtype == np.float32,
        )
        self._affinities, self._motion = gpu.packed(matrix), gpu.packed(motion)
        self._points, self._pushes = (gpu.empty((rows, 4), np.float32) for _ in range(2))
        self._keys, self._sorted = (gpu.empty(rows, np.int64) for _ in range(2))
        self._extremes, self._moments = gpu.zeros(2 * axes, np.int64), gpu.zeros(1 + axes * rows, np.int64)
        self._cells = gpu.empty((2 * rows, 8), np.float32)
        self._totals = gpu.empty(math.ceil(rows / _REPELLING_THREADS), np.float64)
        self._total, self._figures = gpu.empty(1, np.float64), gpu.empty((2, rows), np.float64)

    def _step(self, gpu: GPU, figures: Array | None) -> None:
        bound, locate, arrange, build, repel, add_totals, move = self._stages
        rows, blocks = self._rows, self._totals.shape[0]
        points = self._points, rows
        gpu.for_each(bound, rows, self._positions, rows, self._points, self._extremes)
        gpu.for_each(locate, rows, *points, self._extremes, self._keys)
        order = gpu.xp.argsort(self._keys, stable=True)
        gpu.for_each(arrange, rows, *points, self._extremes, self._keys, order, self._sorted, self._moments)
        tree = order, self._sorted, gpu.xp.cumulative_sum(self._moments), self._square_angle, self._cells
        gpu.for_each(build, 2 * rows, *points, self._extremes, *tree)
        gpu.launch(repel, blocks, _REPELLING_THREADS, *points, order, self._cells, self._pushes, self._totals)
        gpu.for_each(add_totals, 1, self._totals, blocks, self._total)
        forces = self._affinities, self._pushes, self._total
        gpu.for_each(move, rows * WARP, *points, *forces, self._motion, figures, self._extremes)

    def _advance(self, gpu: GPU, steps: int) -> Progress:
        for step in range(1, steps + 1):
            self._step(gpu, self._figures if step == steps else None)
        embedding, (divergence, square) = gpu.get(self._positions), gpu.get(self._figures).sum(axis=1)
        if not (np.abs(embedding).max() < _FARTHEST and np.isfinite(square)):
            raise NotFinite
        return Progress(embedding, float(divergence), math.sqrt(square))

    def advance(self, steps: int) -> Progress:
        return on_gpu(self._advance, may_repeat=False)(steps)


KERNELS = {"tsne_descent": Kernel(on_gpu(BarnesHutDescent))}
