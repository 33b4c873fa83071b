"""The passes of a perceptron's training step that are not matrix products. They round as NumPy's do."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from sklearnex_uxl.operations.contract import Array, operation


class Gradient(NamedTuple):
    """It is ``(sums + alpha * parameters) / weight``."""

    sums: Array
    alpha: Any
    weight: float


class Passes(Protocol):
    """Arrays are row-major, and are changed in place. A NumPy scalar widens float32, as in NumPy."""

    def add_intercepts(self, outputs: Array, intercepts: Array, rectify: bool) -> None: ...

    def rectify_deltas(self, outputs: Array, deltas: Array) -> Array:
        """Clear the deltas where the output is zero. Returns the sum of each column, row after row."""

    def adam(
        self,
        values: Array,
        gradient: Gradient,
        means: Array,
        squares: Array,
        rate: Any,
        decays: tuple[float, float, float],
    ) -> None:
        """`decays` are beta 1, beta 2 and epsilon. The moments have the dtype of the gradient."""

    def momentum(
        self,
        values: Array,
        gradient: Gradient,
        velocities: Array,
        rate: float,
        momentum: float,
        nesterov: bool,
    ) -> None: ...


@operation
def perceptron_passes(X: Array) -> Passes:
    """For a fit on X. A batch is too quick to choose a backend for each pass."""
