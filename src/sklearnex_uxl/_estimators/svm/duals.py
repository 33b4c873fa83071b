"""The four formulations as dual problems, in the order of variables that makes a solver's steps libsvm's."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from sklearnex_uxl._operations.contract import Array, BadInput, Declined
from sklearnex_uxl._operations.svm import DualProblem, DualSolution, KernelFunction, SolverSettings, svm_dual
from sklearnex_uxl._stock import svm as stock

# With many classes, the problems of all the pairs together would be many times the size of y.
_BATCH_VARIABLES = 2**20


class Side(NamedTuple):
    """One class's rows of X, and its weight."""

    rows: Array
    weight: float


class Machine(NamedTuple):
    """A solved problem: its support vectors as rows of X, and what the solver reported."""

    rows: Array
    coefficients: Array
    intercept: float
    steps: int
    stopped_early: bool


def kernel_of(model: Any) -> KernelFunction:
    if not 0 <= model.degree < 2**31:
        raise BadInput("the degree is out of range")
    return KernelFunction(model.kernel, float(stock.gamma(model)), float(model.coef0), int(model.degree))


def _filled(total: float, bounds: Array) -> Array:
    """Variables that add up to `total`, the first ones at their bounds."""
    return np.clip(np.subtract.accumulate(np.concatenate([[total], bounds[:-1]])), 0, bounds)


def _checked(problem: DualProblem) -> DualProblem:
    if not (problem.bounds > 0).all() or not np.isfinite(problem.start).all():
        raise Declined("C times a weight is zero or infinite")
    return problem


def two_classes(model: Any, positive: Side, negative: Side, weights: Array) -> DualProblem:
    rows, split = np.concatenate([positive.rows, negative.rows]), len(positive.rows)
    bounds = weights[rows]
    if stock.formulation(model) == "c_svc":
        bounds[:split] *= float(model.C) * positive.weight
        bounds[split:] *= float(model.C) * negative.weight
        return _checked(DualProblem(rows, split, np.full(len(rows), -1.0), bounds, np.zeros(len(rows))))
    # libsvm's nu-SVC takes no notice of the classes' weights.
    half = np.cumsum(float(model.nu) * bounds)[-1] / 2
    if half > min(bounds[:split].sum(), bounds[split:].sum()) * (1 - 1e-9):
        raise BadInput("nu is infeasible, or at its very limit")
    start = np.concatenate([_filled(half, bounds[:split]), _filled(half, bounds[split:])])
    return _checked(DualProblem(rows, split, np.zeros(len(rows)), bounds, start))


def regression(model: Any, rows: Array, y: Array, weights: Array) -> DualProblem:
    bounds, linear = weights[rows] * float(model.C), np.concatenate([-y[rows], y[rows]])
    if stock.formulation(model) == "epsilon_svr":
        linear, start = linear + float(model.epsilon), np.zeros(len(rows))
    else:
        with np.errstate(invalid="ignore"):
            start = _filled(np.cumsum(bounds * float(model.nu))[-1] / 2, bounds)
    return _checked(DualProblem(rows, len(rows), linear, np.tile(bounds, 2), np.tile(start, 2)))


def _machine(problem: DualProblem, solution: DualSolution, by_margin: bool) -> Machine:
    alpha, split = solution.alpha, problem.positives
    if len(alpha) > len(problem.samples):
        coefficients = alpha[:split] - alpha[split:]
    else:
        coefficients = np.concatenate([alpha[:split], -alpha[split:]])
    used, intercept = coefficients != 0, solution.intercept
    if by_margin:
        if not solution.margin:
            raise BadInput("the margin is zero")
        coefficients, intercept = coefficients * (1 / solution.margin), intercept / solution.margin
    return Machine(
        problem.samples[used], coefficients[used], intercept, solution.steps, solution.stopped_early
    )


def solve(model: Any, X: Array, problems: Iterable[DualProblem]) -> Iterator[Machine]:
    formulation, waiting = stock.formulation(model), iter(problems)
    max_steps = None if model.max_iter == -1 else int(model.max_iter)
    by_sign, cache_bytes = formulation.startswith("nu"), float(model.cache_size) * 2**20
    settings = SolverSettings(by_sign, float(model.tol), bool(model.shrinking), max_steps, cache_bytes)
    while batch := list(itertools.islice(waiting, max(8, _BATCH_VARIABLES // X.shape[0]))):
        for problem, solution in zip(batch, svm_dual(X, kernel_of(model), batch, settings), strict=True):
            yield _machine(problem, solution, by_margin=formulation == "nu_svc")
