"""oneDAL's two-class solver on centred rows, with its answer checked, and expansions from its products."""

from __future__ import annotations

import functools
import math

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic import svm as generic
from sklearnex_uxl.backends.onedal import solver as host
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.backends.onedal.pairs import signs_of, train_pairs
from sklearnex_uxl.backends.onedal.sycl.calling import products
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task, dense_only
from sklearnex_uxl.operations.svm import (
    DualProblem,
    DualSolution,
    Expansion,
    KernelFunction,
    PairProblems,
    PairSolutions,
    SolverSettings,
)


def _sums(space: Workspace, rows: Array, kernel: KernelFunction, coefficients: Array) -> Array:
    """Each row's decision value, less the intercept."""
    support = np.flatnonzero(coefficients)
    vectors = space.xp.take(rows, space.driver.put(support), axis=0)
    factors = space.doubles(coefficients[support])
    values = (
        generic.kernel_values(space, vectors, rows[span, :], kernel, products)
        for span in space.blocks(rows.shape[0], 40 * len(support))
    )
    return np.concatenate([space.get(factors @ block) for block in values])


def _solve(
    space: Workspace, X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> DualSolution:
    xp, count = space.xp, len(problem.samples)
    # It holds a row of kernel values for each member of a work-group.
    space.require_room(8 * count * max(X.shape[1], min(count, dal.LARGEST_WORK_GROUP)), "the SVM solver")
    origin = space.doubles(shifting.middle(X[shifting.sample_rows(problem.samples)]))
    whole = space.whole(X)
    rows = (
        space.doubles(X[problem.samples])
        if whole is None
        else xp.take(whole, space.driver.put(problem.samples), axis=0)
    )
    rows = rows - origin
    gamma = kernel.gamma if kernel.name == "rbf" else None
    if not space.longest(rows) ** 2 * (gamma or 0) <= host.FURTHEST:
        raise Declined("a row lies too far out for oneDAL's RBF kernel")

    # Copies of a row that share its bound make the same problem, of a size that the solver can take.
    copies = 2 ** max(0, math.ceil(math.log2(dal.FEWEST_SVC_ROWS / count)))
    signs = signs_of(problem)
    found = call(
        dal.svc_train,
        xp.concat([rows] * copies) if copies > 1 else rows,
        np.tile(signs, copies),
        problem.bounds[0] / copies,
        gamma=gamma,
        tolerance=settings.tolerance / 2,
        cache_megabytes=settings.cache_bytes / 2**20,
    )
    alpha = np.bincount(found.support % count, np.abs(found.coefficients), count)
    if not alpha.any():
        raise Declined("oneDAL's solver found no support vectors")
    intercept = host.checked_level(problem, settings, alpha, _sums(space, rows, kernel, signs * alpha))
    if kernel.name == "linear":
        intercept -= float(xp.sum((space.doubles(signs * alpha) @ rows) * origin))
    return DualSolution(alpha, intercept, max(found.rounds, 1), stopped_early=False)


@on_device
def svc_pairs(
    space: Workspace, X: Array, kernel: KernelFunction, problems: PairProblems, settings: SolverSettings
) -> PairSolutions:
    if np.ptp(problems.bounds):
        raise Declined("oneDAL's GPU solver has no weights for rows or classes")

    def decide(rows: Array, expansion: Expansion) -> Array:
        return generic.kernel_expansion(X[rows], kernel, expansion, "values", products=products)[:, 0]

    return train_pairs(X, problems, lambda problem: _solve(space, X, kernel, problem, settings), decide)


def _can_solve(task: Task) -> str | None:
    if task.traits.get("kernel") not in ("linear", "rbf"):
        return "oneDAL's GPU solver has only the linear and RBF kernels"
    if task.traits.get("formulation") != "c_svc":
        return "oneDAL's GPU solver has only C-SVC"
    return host.can_solve(task) or dense_only(task)


KERNELS = {
    "svc_pairs": Kernel(svc_pairs, _can_solve),
    "kernel_expansion": Kernel(functools.partial(generic.kernel_expansion, products=products), dense_only),
}
