"""t-SNE. oneDAL's descent is private to it, and ends with a divergence well above stock's."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.tsne import Progress


def neighbour_shares(squares: Array, perplexity: float) -> Array:
    if not np.isfinite(squares).all():
        raise NotFinite
    out = np.empty(squares.shape)
    kernels().neighbour_shares(packed(squares, np.float32), float(perplexity), out, thread_budget())
    return out


class BarnesHutDescent:
    def __init__(
        self,
        start: Array,
        affinities: Array,
        *,
        angle: float,
        learning_rate: float,
        momentum: float,
        least_gain: float,
    ) -> None:
        self._shape = start.shape
        self._run = getattr(kernels(), f"TsneDescent{start.shape[1]}")(
            packed(affinities.data),
            packed(affinities.indices, np.int32),
            packed(affinities.indptr, np.int32),
            packed(start),
            *map(float, (angle, learning_rate, momentum, least_gain)),
            start.dtype == np.float32,
        )

    def advance(self, steps: int) -> Progress:
        embedding, figures = np.empty(self._shape), np.empty(2)
        if not self._run.advance(int(steps), embedding, figures, thread_budget()):
            raise NotFinite
        return Progress(embedding, *figures.tolist())


KERNELS = {"neighbour_shares": Kernel(neighbour_shares), "tsne_descent": Kernel(BarnesHutDescent)}
