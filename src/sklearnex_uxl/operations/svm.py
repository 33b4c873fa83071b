"""Support vector machines: their dual problem, and their decision function. X is dense or CSR.

Pairs of classes come in the order (0, 1), (0, 2), ..., (1, 2), ..., and a positive decision value is a vote
for the first. A table by class has a column for each sample, class after class, and in row k the sample's
value against the k-th of the other classes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from sklearnex_uxl.operations.contract import Array, operation

Answer: TypeAlias = Literal["values", "winner", "probabilities"]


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
    steps: int
    stopped_early: bool


@dataclass(frozen=True)
class PairProblems:
    """A two-class problem for each pair of classes. Class c has ``samples[starts[c]:starts[c + 1]]``."""

    samples: Array  # rows of X
    starts: Array
    bounds: Array
    nu: float  # zero for C-SVC
    seed: int | None  # of libsvm's five folds for each pair, if held-out values are wanted


@dataclass
class PairSolutions:
    coefficients: Array  # a table by class
    held_out: Array  # another, of the decision values from the folds; it has no rows without a seed
    intercepts: Array
    steps: Array
    stopped_early: bool = False

    @classmethod
    def empty(cls, problems: PairProblems) -> PairSolutions:
        others, count = len(problems.starts) - 2, len(problems.samples)
        held_out = np.empty((0 if problems.seed is None else others, count))
        pairs = others * (others + 1) // 2
        return cls(np.empty((others, count)), held_out, np.empty(pairs), np.empty(pairs, np.int64))


@dataclass(frozen=True)
class Expansion:
    """A trained model. Class c has ``vectors[starts[c]:starts[c + 1]]``."""

    vectors: Array
    coefficients: Array  # a table by class
    starts: Array
    intercepts: Array
    slopes: Array = ()  # of each pair's sigmoid, for probabilities
    offsets: Array = ()

    @classmethod
    def single(cls, vectors: Array, coefficients: Array, intercept: float) -> Expansion:
        """One decision value: two classes, of which the second is empty."""
        starts = np.array([0, len(coefficients), len(coefficients)])
        return cls(vectors, coefficients[None], starts, np.array([intercept]))

    @property
    def classes(self) -> int:
        return len(self.starts) - 1

    def width_of(self, answer: Answer) -> int:
        return {"values": len(self.intercepts), "winner": 1, "probabilities": self.classes}[answer]

    @property
    def is_first(self) -> Array:
        """For each class, and each row of the coefficients, whether it comes first in their pair."""
        return np.arange(self.classes - 1) >= np.arange(self.classes)[:, None]

    @property
    def targets(self) -> Array:
        """For each class, and each row of the coefficients, the number of their pair."""
        pair = np.zeros((self.classes, self.classes), np.intp)
        pair[np.triu_indices(self.classes, 1)] = np.arange(len(self.intercepts))
        return (pair + pair.T)[~np.eye(self.classes, dtype=bool)].reshape(self.classes, -1)


def filled(total: float, bounds: Array) -> Array:
    """Variables that add up to `total`, the first ones at their bounds."""
    return np.clip(np.subtract.accumulate(np.concatenate([[total], bounds[:-1]])), 0, bounds)


@operation
def svm_dual(
    X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> DualSolution:
    """Solve the problem on finite float64 X. Raises `NotFinite` if the kernel overflows."""


@operation
def svc_pairs(
    X: Array, kernel: KernelFunction, problems: PairProblems, settings: SolverSettings
) -> PairSolutions:
    """Solve every problem on finite float64 X. Raises `NotFinite` unless the machines are finite.

    Traits: ``formulation`` (``c_svc`` or ``nu_svc``), ``step_limit``, and ``kernel``, its name.
    """


@operation
def fit_sigmoids(values: Array, starts: Array) -> tuple[Array, Array]:
    """Platt's slope A and offset B for each pair, from a table by class of decision values.

    The pair's first class has the probability ``1 / (1 + exp(A * value + B))``.
    """


@operation
def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion, answer: Answer) -> Array:
    """A float64 row for each row of finite X. Raises `NotFinite` if the kernel overflows.

    It holds each pair's decision value, or the first of the classes with most votes, or each class's
    probability. Traits: the numbers of ``pairs`` and of ``vectors``.
    """
