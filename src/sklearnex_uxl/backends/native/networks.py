"""Fused passes around BLAS's products."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.networks import Gradient


@functools.cache
def _widens(kind: Any) -> bool:
    return (np.ones(1, np.float32) * kind(1)).dtype != np.float32


def _number(scalar: Any) -> tuple[float, bool]:
    """Its value, and whether it makes float32 arithmetic double."""
    kind: Any = type(scalar)
    return float(scalar), _widens(kind)


class _Passes:
    def __init__(self, X: Array) -> None:
        self._kernels, self._threads = kernels(), thread_budget()
        self.add_intercepts = self._kernels.add_intercepts

    def rectify_deltas(self, outputs: Array, deltas: Array) -> Array:
        self._kernels.rectify_deltas(outputs, deltas, totals := np.empty(deltas.shape[1], deltas.dtype))
        return totals

    def adam(
        self,
        values: Array,
        gradient: Gradient,
        means: Array,
        squares: Array,
        rate: Any,
        decays: tuple[float, float, float],
    ) -> None:
        arrays = values.ravel(), gradient.sums.ravel(), means.ravel(), squares.ravel()
        self._kernels.adam_step(
            *arrays, *_number(gradient.alpha), gradient.weight, *_number(rate), *decays, self._threads
        )

    def momentum(
        self,
        values: Array,
        gradient: Gradient,
        velocities: Array,
        rate: float,
        momentum: float,
        nesterov: bool,
    ) -> None:
        arrays = values.ravel(), gradient.sums.ravel(), velocities.ravel()
        rule = gradient.weight, rate, momentum, nesterov
        self._kernels.momentum_step(*arrays, *_number(gradient.alpha), *rule, self._threads)


KERNELS = {"perceptron_passes": Kernel(_Passes)}
