"""An SMO solver that takes libsvm's own steps, and kernel expansions, on dense and CSR data."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl._backends.native.library import kernels, packed
from sklearnex_uxl._backends.native.moments import project
from sklearnex_uxl._backends.shifting import middle, sample_rows
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, NotFinite, thread_budget
from sklearnex_uxl._operations.svm import DualProblem, DualSolution, Expansion, KernelFunction, SolverSettings

_KINDS = ("linear", "poly", "rbf", "sigmoid")
# Adding up so few into one direction saves nothing, and would round exact ties away.
_FEW_VECTORS = 16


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


def svm_dual(
    X: Array, kernel: KernelFunction, problems: Sequence[DualProblem], settings: SolverSettings
) -> list[DualSolution]:
    def joined(field: str, dtype: Array = np.float64) -> Array:
        return np.concatenate([getattr(problem, field) for problem in problems], dtype=dtype)

    if issparse(X):
        solve, data = kernels().sparse_smo, _sparse_arguments(X)
    else:
        solve, data = kernels().dense_smo, [X, _origin(X, kernel)]
    sizes = np.array([(len(each.samples), len(each.start), each.positives) for each in problems], np.int64)
    alpha, reports = joined("start"), np.empty((len(problems), 4))
    arrays = sizes, joined("samples", np.int32), joined("linear"), joined("bounds"), alpha
    max_steps = -1 if settings.max_steps is None else settings.max_steps
    options = settings.by_sign, settings.tolerance, settings.shrinking, max_steps, settings.cache_bytes
    solve(*data, *_parameters(kernel), *arrays, *options, reports, thread_budget())
    if not np.isfinite(reports).all():
        raise NotFinite
    parts = np.split(alpha, np.cumsum(sizes[:-1, 1]))
    return [
        DualSolution(part, (plus + minus) / 2, (minus - plus) / 2, int(steps), bool(stopped))
        for part, (plus, minus, steps, stopped) in zip(parts, reports.tolist(), strict=True)
    ]


def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion) -> Array:
    vectors, outputs = expansion.vectors, len(expansion.intercepts)
    if kernel.name == "linear" and not issparse(X) and len(vectors) > _FEW_VECTORS:
        return project(
            X, None, expansion.add_up(vectors, np.zeros((outputs, X.shape[1]))), expansion.intercepts
        )
    if issparse(X):
        expand, data = kernels().sparse_expansion, _sparse_arguments(X, vectors)
    else:
        expand, data = kernels().dense_expansion, [X, packed(vectors), _origin(vectors, kernel)]
    layout = (
        packed(expansion.coefficients),
        packed(expansion.starts, np.int64),
        packed(expansion.targets, np.int64),
    )
    out = np.empty((X.shape[0], outputs))
    expand(*data, *_parameters(kernel), *layout, out, thread_budget())
    if not np.isfinite(out).all():
        raise NotFinite
    out += expansion.intercepts
    return out


KERNELS = {"svm_dual": Kernel(svm_dual), "kernel_expansion": Kernel(kernel_expansion)}
