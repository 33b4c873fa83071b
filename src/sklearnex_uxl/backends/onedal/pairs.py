"""A classifier's fit from a two-class solver: each pair of classes, and each of its folds."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from sklearnex_uxl.backends.folds import FOLDS, folds
from sklearnex_uxl.backends.onedal.calling import for_each
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.svm import DualProblem, DualSolution, Expansion, PairProblems, PairSolutions

# A call of oneDAL's solver has a fixed cost, in which libsvm solves a problem of about this many rows.
_SMALL_PROBLEM = 400
_FEW_PROBLEMS = 40


def signs_of(problem: DualProblem) -> Array:
    return np.where(np.arange(len(problem.linear)) < problem.positives, 1.0, -1.0)


def train_pairs(
    X: Array,
    problems: PairProblems,
    solve: Callable[[DualProblem], DualSolution],
    decide: Callable[[Array, Expansion], Array],
    *,
    at_once: bool = False,
) -> PairSolutions:
    """`decide` takes the numbers of some rows of X, and gives one machine's decision values for them."""
    found, starts = PairSolutions.empty(problems), problems.starts
    machines = len(found.steps) * (1 if problems.seed is None else 1 + FOLDS)
    if machines > _FEW_PROBLEMS and 2 * np.diff(starts).mean() < _SMALL_PROBLEM:
        raise Declined("oneDAL's solver takes one problem a call, and these are many and small")

    def machine(positive: Array, negative: Array) -> tuple[DualProblem, DualSolution]:
        places = np.concatenate([positive, negative])
        linear, start = np.full(len(places), -1.0), np.zeros(len(places))
        problem = DualProblem(problems.samples[places], len(positive), linear, problems.bounds[places], start)
        return problem, solve(problem)

    def held_out(first: Array, second: Array, seed: int) -> Array:
        places, values = np.concatenate([first, second]), np.empty(len(first) + len(second))
        for held, kept in folds(len(places), seed):
            ours, theirs = places[kept[kept < len(first)]], places[kept[kept >= len(first)]]
            if not len(ours) or not len(theirs):
                values[held] = 1 if len(ours) else -1
            elif len(held):
                problem, solution = machine(ours, theirs)
                used = solution.alpha != 0
                coefficients = (signs_of(problem) * solution.alpha)[used]
                expansion = Expansion.single(X[problem.samples[used]], coefficients, solution.intercept)
                values[held] = decide(problems.samples[places[held]], expansion)
        return values

    def train(numbered: tuple[int, tuple[int, int]]) -> None:
        pair, (i, j) = numbered
        first, second = np.arange(starts[i], starts[i + 1]), np.arange(starts[j], starts[j + 1])
        cells = np.repeat([j - 1, i], [len(first), len(second)]), np.concatenate([first, second])
        problem, solution = machine(first, second)
        found.coefficients[cells] = signs_of(problem) * solution.alpha
        found.intercepts[pair], found.steps[pair] = solution.intercept, solution.steps
        if problems.seed is not None:
            found.held_out[cells] = held_out(first, second, problems.seed)

    pairs = list(enumerate(itertools.combinations(range(len(starts) - 1), 2)))
    for_each(train, pairs, at_once=at_once)
    return found
