"""oneDAL's SVM solver. It also stops when it makes no progress, so each answer is checked for optimality."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call, is_near_zero, offsets
from sklearnex_uxl.backends.onedal.pairs import signs_of, train_pairs
from sklearnex_uxl.backends.shifting import middle, sample_rows
from sklearnex_uxl.operations.contract import Array, Declined, Task, thread_budget
from sklearnex_uxl.operations.svm import (
    DualProblem,
    DualSolution,
    Expansion,
    KernelFunction,
    PairProblems,
    PairSolutions,
    SolverSettings,
    kernel_expansion,
)

# The most for gamma times a squared norm. oneDAL takes a squared distance from norms and a product, and so
# rounds it as it rounds those.
FURTHEST = 1e9
# From this width the kernel's products are most of the work, so float32 is tried first.
WIDE = 64
_AIMS = (0.98, 0.25)  # the shares of the tolerance that oneDAL is given, at first and if that falls short
_SHORT = "oneDAL's solver stopped short of the tolerance"


def parameters(kernel: KernelFunction) -> dict[str, Any]:
    return {"kernel": kernel.name, "gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}


def about_the_middle(X: Array, kernel: KernelFunction) -> tuple[Array, Array | None]:
    """The rows for the kernel, and the point that was taken from them, if they needed that."""
    if kernel.name != "rbf" or not X.shape[0]:
        return X, None
    origin = None if issparse(X) else middle(sample_rows(X))
    if origin is not None and is_near_zero(X, origin, as_a_whole=True):
        origin = None
    rows = X if origin is None else offsets(X, origin, np.float64)
    squares = rows.multiply(rows).sum(axis=1) if issparse(X) else np.einsum("ij,ij->i", rows, rows)
    if kernel.gamma * float(squares.max()) > FURTHEST:
        raise Declined("a row lies too far out for oneDAL's RBF kernel")
    return rows, origin


def checked_level(
    problem: DualProblem, settings: SolverSettings, alpha: Array, sums: Array, own: Any = slice(None)
) -> float:
    """The intercept that the variables `own` ask for, given each one's decision value without it.

    Declines unless they are optimal.
    """
    signs, alpha, bounds = signs_of(problem)[own], alpha[own], problem.bounds[own]
    pulls = -signs * problem.linear[own] - sums[own]
    above, below = alpha > 1e-12 * bounds, alpha < (1 - 1e-12) * bounds
    highest = pulls[np.where(signs > 0, below, above)].max(initial=-np.inf)
    lowest = pulls[np.where(signs > 0, above, below)].min(initial=np.inf)
    is_feasible = abs(signs @ (alpha - problem.start[own])) <= 1e-9 * alpha.sum()
    if not (-np.inf < highest - lowest < settings.tolerance and is_feasible):
        raise Declined(_SHORT)
    free = above & below
    return float(pulls[free].mean() if free.any() else (highest + lowest) / 2)


def _groups(problem: DualProblem, settings: SolverSettings) -> list[slice]:
    """The sets of variables whose sum is fixed."""
    return [slice(problem.positives), slice(problem.positives, None)] if settings.by_sign else [slice(None)]


def _feasible(problem: DualProblem, settings: SolverSettings, alpha: Array) -> Array:
    """Undo rounding: put the variables on the bounds that they have reached, and restore the fixed sums."""
    alpha, signs = np.where(alpha > (1 - 1e-6) * problem.bounds, problem.bounds, alpha), signs_of(problem)
    for own in _groups(problem, settings):
        room = np.minimum(alpha, problem.bounds - alpha)[own]
        excess = signs[own] @ (alpha - problem.start)[own]
        if abs(excess) < room.sum():
            alpha[own] -= signs[own] * room * (excess / room.sum())
    return alpha


def _decisions(X: Array, kernel: KernelFunction, expansion: Expansion) -> Array:
    """By the fastest kernel of any backend, as for every step that only helps."""
    return kernel_expansion(X, kernel, expansion, "values")[:, 0]


def _attempt(
    X: Array, rows: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings, aim: float
) -> tuple[Array, list[float], int]:
    """The variables, the intercept that each group of them asks for, and the rounds. X has the samples."""
    count, signs, bounds = X.shape[0], signs_of(problem), problem.bounds
    options = {"tolerance": settings.tolerance * aim, "cache_megabytes": settings.cache_bytes / 2**20}
    options.update(parameters(kernel), nu=min(1.0, problem.start.sum() / bounds[:count].sum()))
    if settings.by_sign and (np.ptp(bounds) or (len(signs) == count and bounds[0] != 1)):
        raise Declined("oneDAL's nu forms give weights another meaning")
    if len(signs) == count:
        found = call(dal.svc_train, rows, signs, bounds, **options)
    else:
        above, below = np.split(problem.linear, 2)
        epsilon = max(0.0, float(above[0] + below[0]) / 2)
        found = call(dal.svr_train, rows, (below - above) / 2, bounds[:count], epsilon=epsilon, **options)
    coefficients = np.bincount(found.support, found.coefficients, count)
    alpha = np.maximum(signs * np.resize(coefficients, len(signs)), 0)
    if settings.by_sign and len(signs) == count and alpha.any():  # oneDAL has scaled a nu-SVC to its margin
        alpha *= problem.start.sum() / alpha.sum()
    elif settings.by_sign and (slack := problem.start.sum() - alpha.sum()) > 1e-4 * alpha.sum():
        # A nu-SVR's tube has closed, and the rest of each sum lies in variables that cancel.
        room = np.tile(bounds[:count] - np.abs(coefficients), 2)
        alpha += room * (slack / max(room.sum(), slack))
    alpha = _feasible(problem, settings, alpha)
    used = np.flatnonzero(coefficients := (signs * alpha).reshape(-1, count).sum(axis=0))
    sums = np.resize(_decisions(X, kernel, Expansion.single(X[used], coefficients[used], 0.0)), len(signs))
    levels = [checked_level(problem, settings, alpha, sums, own) for own in _groups(problem, settings)]
    return alpha, levels, max(found.rounds, 1)


def _solve(
    X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> tuple[Array, list[float], int]:
    X = X[problem.samples]
    rows = about_the_middle(X, kernel)[0]
    in_single = not issparse(X) and X.shape[1] >= WIDE and settings.tolerance >= 1e-3
    with suppress(Declined), np.errstate(over="ignore"):
        return _attempt(
            X, rows.astype(np.float32) if in_single else rows, kernel, problem, settings, _AIMS[0]
        )
    return _attempt(X, rows, kernel, problem, settings, _AIMS[1])


def svm_dual(
    X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> DualSolution:
    alpha, levels, rounds = _solve(X, kernel, problem, settings)
    return DualSolution(alpha, float(np.mean(levels)), rounds, stopped_early=False)


def svc_pairs(
    X: Array, kernel: KernelFunction, problems: PairProblems, settings: SolverSettings
) -> PairSolutions:
    def solve(problem: DualProblem) -> DualSolution:
        if not problems.nu:
            return svm_dual(X, kernel, problem, settings)
        # Only the sum of each class's variables matters in the start.
        sizes = np.array([problem.positives, len(problem.samples) - problem.positives])
        start = np.repeat(problems.nu * problem.bounds.sum() / 2 / sizes, sizes)
        alpha, (first, second), rounds = _solve(
            X, kernel, replace(problem, linear=0 * problem.linear, start=start), settings
        )
        if not (margin := (second - first) / 2) > settings.tolerance:
            raise Declined(_SHORT)
        return DualSolution(alpha / margin, (first + second) / 2 / margin, rounds, stopped_early=False)

    def decide(rows: Array, expansion: Expansion) -> Array:
        return _decisions(X[rows], kernel, expansion)

    # Each problem that is being solved has a cache of kernel values.
    at_once = 8 * (2 * int(np.diff(problems.starts).max())) ** 2 * thread_budget() <= settings.cache_bytes
    return train_pairs(X, problems, solve, decide, at_once=at_once)


def can_solve(task: Task) -> str | None:
    if task.traits.get("formulation") == "one_class":
        return "oneDAL has no one-class SVM"
    return "its steps are not those that max_iter counts" if task.traits.get("step_limit") else None
