"""The fits of the kernel SVMs. Every pair of classes and every calibration fold shares one kernel matrix."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.backends.cuda import smo
from sklearnex_uxl.backends.cuda.kernel_matrix import kernel_matrix, sum_of_multiples
from sklearnex_uxl.backends.cuda.launching import GPU, on_gpu
from sklearnex_uxl.backends.folds import folds
from sklearnex_uxl.operations.contract import (
    Array,
    Declined,
    Kernel,
    NotFinite,
    current_router,
    dense_only,
)
from sklearnex_uxl.operations.svm import (
    DualProblem,
    DualSolution,
    Expansion,
    KernelFunction,
    PairProblems,
    PairSolutions,
    SolverSettings,
    filled,
    kernel_expansion,
)

_MOST_VARIABLES_AT_ONCE = 1 << 22


class _Machine(NamedTuple):
    """That of a pair of classes, or of one of its folds. Samples go by their places in `PairProblems`."""

    pair: int
    classes: tuple[int, int]
    problem: DualProblem
    held: Array | None  # what a fold leaves out


def _problem(problems: PairProblems, positive: Array, negative: Array) -> DualProblem:
    bounds = problems.bounds[places := np.concatenate([positive, negative])]
    start = np.zeros(len(places))
    if problems.nu:
        half = sum_of_multiples(bounds, problems.nu) / 2
        start = np.concatenate([filled(half, side) for side in np.split(bounds, [len(positive)])])
    return DualProblem(
        places, len(positive), np.full(len(places), 0.0 if problems.nu else -1.0), bounds, start
    )


def _cells(problems: PairProblems, classes: tuple[int, int], places: Array) -> tuple[Array, Array]:
    """Where a table by class has these samples' values in that pair."""
    return np.where(places < problems.starts[classes[1]], classes[1] - 1, classes[0]), places


def _machines(problems: PairProblems, found: PairSolutions) -> Iterator[_Machine]:
    """A fold with one class needs no machine, so its values are written at once."""
    starts, folds_of = problems.starts, functools.lru_cache(16)(folds)
    for pair, classes in enumerate(itertools.combinations(range(len(starts) - 1), 2)):
        first, second = (np.arange(starts[each], starts[each + 1]) for each in classes)
        yield _Machine(pair, classes, _problem(problems, first, second), None)
        both = np.concatenate([first, second])
        for held, kept in () if problems.seed is None else folds_of(len(both), problems.seed):
            sides = both[kept[kept >= len(first)]], both[kept[kept < len(first)]]  # libsvm swaps them
            if len(sides[0]) and len(sides[1]):
                yield _Machine(pair, classes, _problem(problems, *sides), both[held])
            else:
                found.held_out[_cells(problems, classes, both[held])] = -1 if len(sides[0]) else 1


def _batches(machines: Iterator[_Machine]) -> Iterator[list[_Machine]]:
    batch, variables = [], 0
    for machine in machines:
        batch.append(machine)
        if (variables := variables + len(machine.problem.linear)) >= _MOST_VARIABLES_AT_ONCE:
            yield batch
            batch, variables = [], 0
    if batch:
        yield batch


def _scaled(machine: _Machine, solution: smo.Solution, by_sign: bool) -> tuple[Array, float]:
    """The signed coefficients, and the intercept."""
    plus, minus = np.array(solution.levels)
    margin = (minus - plus) / 2 if by_sign else 1.0
    if not np.isfinite(intercept := (plus + minus) / 2 / margin):
        raise Declined("an intercept is not finite")
    coefficients = solution.alpha * (1 / margin)
    coefficients[machine.problem.positives :] *= -1
    return coefficients, float(intercept)


def _require_quiet() -> None:
    if current_router().is_verbose:
        raise Declined("only the host's solver prints libsvm's log")


@on_gpu
def svc_pairs(
    gpu: GPU, X: Array, kernel: KernelFunction, problems: PairProblems, settings: SolverSettings
) -> PairSolutions:
    _require_quiet()
    matrix, found = kernel_matrix(gpu, X, problems.samples, kernel), PairSolutions.empty(problems)
    for batch in _batches(_machines(problems, found)):
        solutions = smo.solve(gpu, matrix, [each.problem for each in batch], settings)
        for machine, solution in zip(batch, solutions, strict=True):
            coefficients, intercept = _scaled(machine, solution, settings.by_sign)
            places, held = machine.problem.samples, machine.held
            found.stopped_early |= solution.stopped_early
            if held is None:
                found.coefficients[_cells(problems, machine.classes, places)] = coefficients
                found.intercepts[machine.pair], found.steps[machine.pair] = intercept, solution.steps
            elif len(held):
                used = coefficients != 0
                used[0] = True  # an expansion needs a vector
                model = Expansion.single(X[problems.samples[places[used]]], coefficients[used], intercept)
                values = kernel_expansion(X[problems.samples[held]], kernel, model, "values")
                found.held_out[_cells(problems, machine.classes, held)] = -values[:, 0]
    return found


@on_gpu
def svm_dual(
    gpu: GPU, X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> DualSolution:
    _require_quiet()
    matrix = kernel_matrix(gpu, X, problem.samples, kernel)
    (found,) = smo.solve(gpu, matrix, [replace(problem, samples=np.arange(len(problem.samples)))], settings)
    if not np.isfinite(found.levels).all():
        raise NotFinite
    return DualSolution(found.alpha, sum(found.levels) / 2, found.steps, found.stopped_early)


KERNELS = {"svm_dual": Kernel(svm_dual, dense_only), "svc_pairs": Kernel(svc_pairs, dense_only)}
