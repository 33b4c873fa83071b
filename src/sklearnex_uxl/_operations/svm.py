"""Support vector machines: their dual problem, and their decision function. X is dense or CSR."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sklearnex_uxl._operations.contract import Array, operation


@dataclass(frozen=True)
class KernelFunction:
    name: Literal["linear", "poly", "rbf", "sigmoid"]
    gamma: float
    coef0: float
    degree: int


@dataclass(frozen=True)
class DualProblem:
    """Minimise ``a'Qa / 2 + linear @ a`` with ``0 <= a <= bounds`` and ``y @ a`` as at `start`.

    ``Q[s, t] = y[s] y[t] K[s, t]``, and y is 1 for the first `positives` variables and -1 for the rest.
    There is a variable for each of the `samples`, which are rows of X, or, in a regression, two.
    """

    samples: Array
    positives: int
    linear: Array
    bounds: Array
    start: Array


@dataclass(frozen=True)
class SolverSettings:
    by_sign: bool  # each sign's sum of variables is fixed too, as in the nu formulations
    tolerance: float
    shrinking: bool
    max_steps: int | None
    cache_bytes: float


@dataclass(frozen=True)
class DualSolution:
    alpha: Array
    intercept: float
    margin: float  # only with `by_sign`: half the gap between the two signs' intercepts
    steps: int
    stopped_early: bool


@dataclass(frozen=True)
class Expansion:
    """Support vectors in groups, and the outputs that their kernel values add to.

    Group g is ``vectors[starts[g]:starts[g + 1]]``. Its kernel values, weighted by the same span of
    ``coefficients[k]``, add to output ``targets[g, k]``.
    """

    vectors: Array
    coefficients: Array
    starts: Array
    targets: Array
    intercepts: Array

    @classmethod
    def single(cls, vectors: Array, coefficients: Array, intercept: float) -> Expansion:
        """One group, with one output."""
        starts, targets = np.array([0, len(coefficients)]), np.zeros((1, 1), np.intp)
        return cls(vectors, coefficients[None], starts, targets, np.array([intercept]))

    def add_up(self, values: Array, totals: Array) -> Array:
        """Add `values`, which has a row for each vector, to `totals`, which has one for each output."""
        for group, targets in enumerate(self.targets):
            span = slice(self.starts[group], self.starts[group + 1])
            totals[targets] += self.coefficients[:, span] @ values[span]
        return totals


@operation
def svm_dual(
    X: Array, kernel: KernelFunction, problems: Sequence[DualProblem], settings: SolverSettings
) -> list[DualSolution]:
    """Solve each problem on finite float64 X. Raises `NotFinite` if the kernel overflows.

    Traits: ``formulation`` (``c_svc``, ``nu_svc``, ``epsilon_svr`` or ``nu_svr``), ``step_limit``,
    and ``kernel``, its name.
    """


@operation
def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion) -> Array:
    """Every output for each row of finite X, in float64. Raises `NotFinite` if the kernel overflows."""
