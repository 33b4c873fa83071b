"""oneDAL's two-class solver on centred rows, with its answer checked, and expansions from its products."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl._backends import shifting
from sklearnex_uxl._backends.array_api import svm as generic
from sklearnex_uxl._backends.array_api.workspace import Workspace, dense_only, on_device
from sklearnex_uxl._backends.onedal import svm as host
from sklearnex_uxl._backends.onedal.calling import call
from sklearnex_uxl._backends.onedal.sycl.calling import products
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl._operations.svm import DualProblem, DualSolution, KernelFunction, SolverSettings


def _sums(space: Workspace, rows: Array, kernel: KernelFunction, coefficients: Array) -> Array:
    """Each row's decision value, less the intercept."""
    support = np.flatnonzero(coefficients)
    vectors = space.xp.take(rows, space.device.put(support), axis=0)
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
        else xp.take(whole, space.device.put(problem.samples), axis=0)
    )
    rows = rows - origin
    gamma = kernel.gamma if kernel.name == "rbf" else None
    if not space.longest(rows) ** 2 * (gamma or 0) <= host.FURTHEST:
        raise Declined("a row lies too far out for oneDAL's RBF kernel")

    # Copies of a row that share its bound make the same problem, of a size that the solver can take.
    copies = 2 ** max(0, math.ceil(math.log2(dal.FEWEST_SVC_ROWS / count)))
    signs = host.signs_of(problem)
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
    intercept = host.checked_intercept(problem, settings, alpha, _sums(space, rows, kernel, signs * alpha))
    if kernel.name == "linear":
        intercept -= float(xp.sum((space.doubles(signs * alpha) @ rows) * origin))
    return DualSolution(alpha, intercept, 0.0, max(found.rounds, 1), stopped_early=False)


@on_device
def svm_dual(
    space: Workspace,
    X: Array,
    kernel: KernelFunction,
    problems: Sequence[DualProblem],
    settings: SolverSettings,
) -> list[DualSolution]:
    if any(np.ptp(problem.bounds) for problem in problems):
        raise Declined("oneDAL's GPU solver has no weights for rows or classes")
    return [_solve(space, X, kernel, problem, settings) for problem in problems]


def _can_solve(task: Task) -> str | None:
    if task.traits.get("kernel") not in ("linear", "rbf"):
        return "oneDAL's GPU solver has only the linear and RBF kernels"
    return host.can_solve(task)


KERNELS = {
    "svm_dual": Kernel(svm_dual, _can_solve),
    "kernel_expansion": Kernel(functools.partial(generic.kernel_expansion, products=products), dense_only),
}
