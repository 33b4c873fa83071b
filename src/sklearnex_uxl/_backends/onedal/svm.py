"""oneDAL's two-class solver, with its answer checked, and expansions from its kernel matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl._backends.onedal.calling import because, call, dense_only, finite, offsets
from sklearnex_uxl._backends.shifting import middle, sample_rows
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl._operations.svm import DualProblem, DualSolution, Expansion, KernelFunction, SolverSettings

# The most for gamma times a squared norm. oneDAL takes a squared distance from norms and a product, and so
# rounds it as it rounds those.
FURTHEST = 1e9


def _parameters(kernel: KernelFunction) -> dict[str, Any]:
    return {"kernel": kernel.name, "gamma": kernel.gamma, "coef0": kernel.coef0, "degree": kernel.degree}


def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion) -> Array:
    out = np.tile(expansion.intercepts, (len(X), 1))
    if not len(expansion.vectors):
        return out
    origin = middle(sample_rows(expansion.vectors)) if kernel.name == "rbf" else 0
    vectors = offsets(expansion.vectors, origin, np.float64)
    if (
        kernel.name == "rbf"
        and kernel.gamma * float(np.einsum("ij,ij->i", vectors, vectors).max()) > FURTHEST
    ):
        raise Declined("a support vector lies too far out for oneDAL's RBF kernel")
    for rows in row_blocks(len(X), X.shape[1] + len(vectors)):
        values = call(dal.kernel_matrix, vectors, offsets(X[rows], origin, np.float64), **_parameters(kernel))
        expansion.add_up(values, out[rows].T)
    return finite(out)


def signs_of(problem: DualProblem) -> Array:
    return np.where(np.arange(len(problem.samples)) < problem.positives, 1.0, -1.0)


def checked_intercept(problem: DualProblem, settings: SolverSettings, alpha: Array, sums: Array) -> float:
    """The intercept, given each row's decision value without it. Declines unless `alpha` is optimal.

    oneDAL also stops when it makes no progress.
    """
    signs = signs_of(problem)
    pulls = signs - sums
    above, below = alpha > 1e-12 * problem.bounds, alpha < (1 - 1e-12) * problem.bounds
    highest = pulls[np.where(signs > 0, below, above)].max(initial=-np.inf)
    lowest = pulls[np.where(signs > 0, above, below)].min(initial=np.inf)
    if not -np.inf < highest - lowest < settings.tolerance or abs(signs @ alpha) > 1e-9 * alpha.sum():
        raise Declined("oneDAL's solver stopped short of the tolerance")
    free = above & below
    return float(pulls[free].mean() if free.any() else (highest + lowest) / 2)


def _solve(X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings) -> DualSolution:
    X = X[problem.samples]
    if kernel.name == "rbf":
        X = offsets(X, middle(sample_rows(X)), np.float64)
    signs = signs_of(problem)
    options = {"tolerance": settings.tolerance / 2, "cache_megabytes": settings.cache_bytes / 2**20}
    found = call(dal.svc_train, X, signs, problem.bounds, **_parameters(kernel), **options)
    alpha = np.zeros(len(X))
    alpha[found.support] = np.abs(found.coefficients)

    expansion = Expansion.single(X[found.support], (signs * alpha)[found.support], 0.0)
    intercept = checked_intercept(problem, settings, alpha, kernel_expansion(X, kernel, expansion)[:, 0])
    return DualSolution(alpha, intercept, 0.0, max(found.rounds, 1), stopped_early=False)


def svm_dual(
    X: Array, kernel: KernelFunction, problems: Sequence[DualProblem], settings: SolverSettings
) -> list[DualSolution]:
    return [_solve(X, kernel, problem, settings) for problem in problems]


def can_solve(task: Task) -> str | None:
    if task.traits.get("formulation") != "c_svc":
        return "only C-SVC is supported"
    return (
        "its steps are not those that max_iter counts" if task.traits.get("step_limit") else dense_only(task)
    )


# Set by `python -m benchmarks.sweep`.
KERNELS = {
    "svm_dual": Kernel(
        svm_dual, can_solve, because("the native solver takes libsvm's own steps, and is faster")
    ),
    "kernel_expansion": Kernel(
        kernel_expansion,
        dense_only,
        because("the native kernel sums kernel values while they are in the cache"),
    ),
}
