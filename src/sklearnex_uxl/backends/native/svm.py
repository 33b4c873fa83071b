"""An SMO solver that takes libsvm's own steps, and kernel expansions, on dense and CSR data."""

from __future__ import annotations

from typing import Any, get_args

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native.library import kernels, logging_if_verbose, packed
from sklearnex_uxl.backends.shifting import middle, sample_rows
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.svm import (
    Answer,
    DualProblem,
    DualSolution,
    Expansion,
    KernelFunction,
    PairProblems,
    PairSolutions,
    SolverSettings,
)

_KINDS = ("linear", "poly", "rbf", "sigmoid")
_STOPPED_EARLY, _OVERFLOWED = 1, 2  # outcomes of a classifier's fit


def _parameters(kernel: KernelFunction) -> tuple[int, float, float, int]:
    return _KINDS.index(kernel.name), kernel.gamma, kernel.coef0, kernel.degree


def _origin(X: Array, kernel: KernelFunction) -> Array:
    """Only the RBF kernel is the same about any origin."""
    return packed(middle(sample_rows(X))) if kernel.name == "rbf" else np.zeros(X.shape[1])


def _sparse_arguments(*matrices: Array) -> list[Array]:
    """Each matrix's three arrays, and then their width. Unused columns go, if they are most."""
    if max(matrix.nnz for matrix in matrices) >= 2**31:
        raise Declined("a sparse matrix has more entries than 32 bits can count")
    if not all(matrix.has_canonical_format for matrix in matrices):
        raise Declined("a sparse matrix holds duplicate entries")
    width, columns = matrices[0].shape[1], [matrix.indices for matrix in matrices]
    if width > 4 * sum(map(len, columns)):
        used = np.unique(np.concatenate(columns))
        width, columns = len(used), [np.searchsorted(used, indices) for indices in columns]
    arguments = []
    for matrix, indices in zip(matrices, columns, strict=True):
        arguments += [packed(matrix.data), packed(indices, np.int32), packed(matrix.indptr, np.int32)]
    return [*arguments, width]


def _training_data(X: Array, kernel: KernelFunction) -> list[Any]:
    return [*(_sparse_arguments(X) if issparse(X) else (packed(X), _origin(X, kernel))), *_parameters(kernel)]


def _limits(settings: SolverSettings) -> tuple[float, bool, int, float]:
    max_steps = -1 if settings.max_steps is None else settings.max_steps
    return settings.tolerance, settings.shrinking, max_steps, settings.cache_bytes


@logging_if_verbose
def svm_dual(
    X: Array, kernel: KernelFunction, problem: DualProblem, settings: SolverSettings
) -> DualSolution:
    solve, data = kernels().sparse_smo if issparse(X) else kernels().dense_smo, _training_data(X, kernel)
    alpha, report = np.array(problem.start, np.float64), np.empty(4)
    posed = (
        packed(problem.samples, np.int32),
        problem.positives,
        packed(problem.linear),
        packed(problem.bounds),
    )
    solve(*data, *posed, alpha, settings.by_sign, *_limits(settings), report, thread_budget())
    if not np.isfinite(report).all():
        raise NotFinite
    plus, minus, steps, stopped = report.tolist()
    return DualSolution(alpha, (plus + minus) / 2, int(steps), bool(stopped))


@logging_if_verbose
def svc_pairs(
    X: Array, kernel: KernelFunction, problems: PairProblems, settings: SolverSettings
) -> PairSolutions:
    solve, data = kernels().sparse_pairs if issparse(X) else kernels().dense_pairs, _training_data(X, kernel)
    found = PairSolutions.empty(problems)
    posed = packed(problems.samples, np.int32), packed(problems.starts, np.int64), packed(problems.bounds)
    outputs = found.coefficients, found.held_out, found.intercepts, found.steps
    outcome = solve(
        *data, *posed, problems.nu, int(problems.seed or 0), *_limits(settings), *outputs, thread_budget()
    )
    # A nu-SVC whose margin is zero or infinite has no finite intercept.
    if outcome == _OVERFLOWED or not np.isfinite(found.intercepts).all():
        raise NotFinite
    found.stopped_early = outcome == _STOPPED_EARLY
    return found


def fit_sigmoids(values: Array, starts: Array) -> tuple[Array, Array]:
    pairs = len(values) * (len(values) + 1) // 2
    slopes, offsets = np.empty(pairs), np.empty(pairs)
    kernels().fit_sigmoids(packed(values), packed(starts, np.int64), slopes, offsets, thread_budget())
    return slopes, offsets


def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion, answer: Answer) -> Array:
    vectors = expansion.vectors
    if issparse(X):
        expand, data = kernels().sparse_expansion, _sparse_arguments(X, vectors)
    else:
        expand, data = kernels().dense_expansion, [packed(X), packed(vectors), _origin(vectors, kernel)]
    by_pair = map(packed, (expansion.intercepts, expansion.slopes, expansion.offsets))
    model = *_parameters(kernel), packed(expansion.coefficients), packed(expansion.starts, np.int64), *by_pair
    out = np.empty((X.shape[0], expansion.width_of(answer)))
    if not expand(*data, *model, get_args(Answer).index(answer), out, thread_budget()):
        raise NotFinite
    return out


KERNELS = {
    "svm_dual": Kernel(svm_dual),
    "svc_pairs": Kernel(svc_pairs),
    "fit_sigmoids": Kernel(fit_sigmoids),
    "kernel_expansion": Kernel(kernel_expansion),
}
