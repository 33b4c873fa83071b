"""oneDAL's SVM kernels: its solver, and expansions from its own prediction or its kernel matrices."""

from __future__ import annotations

import numpy as np
from array_api_compat import numpy as xp
from scipy.sparse import issparse

import onedal_bindings as dal
from sklearnex_uxl.backends import one_vs_one
from sklearnex_uxl.backends.onedal import solver
from sklearnex_uxl.backends.onedal.calling import call, finite, offsets
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task, dense_only
from sklearnex_uxl.operations.kmeans import score_rounding
from sklearnex_uxl.operations.svm import (
    Answer,
    Expansion,
    KernelFunction,
)

_BLOCK_VALUES = 2**22
_FEWEST_ROWS = 64  # fewer make a matrix product slow


def _is_direct(kernel: str, pairs: int) -> bool:
    """Whether oneDAL's own prediction serves, which stores no kernel values and takes sparse rows."""
    return pairs == 1 and kernel in ("linear", "rbf")


def _values(X: Array, vectors: Array, kernel: KernelFunction, expansion: Expansion) -> Array:
    """Each pair's decision values, in a row."""
    sums, options = np.repeat(expansion.intercepts[:, None], X.shape[0], axis=1), solver.parameters(kernel)
    if not vectors.shape[0]:
        return sums
    if _is_direct(kernel.name, len(sums)):
        factors = expansion.coefficients[0]
        return sums + call(dal.svm_decide, X, vectors, factors, kernel=kernel.name, gamma=kernel.gamma)
    values = call(dal.kernel_matrix, vectors, X, **options)
    for label, pairs in enumerate(expansion.targets):
        span = slice(expansion.starts[label], expansion.starts[label + 1])
        sums[pairs] += expansion.coefficients[:, span] @ values[span]
    return sums


class _Screen:
    """RBF decision values from float32 products. A row is redone unless a class surely wins every pair."""

    @np.errstate(over="ignore")
    def __init__(self, vectors: Array, kernel: KernelFunction, expansion: Expansion) -> None:
        self._model, self._single = (vectors, kernel, expansion), vectors.astype(np.float32)
        self._longest = np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max())
        self._sizes = np.zeros(len(expansion.intercepts))
        for label, pairs in enumerate(expansion.targets):
            span = slice(expansion.starts[label], expansion.starts[label + 1])
            self._sizes[pairs] += np.abs(expansion.coefficients[:, span]).sum(axis=1)

    @np.errstate(over="ignore")
    def values(self, X: Array) -> Array:
        _, kernel, expansion = self._model
        reach = np.square(np.sqrt(np.einsum("ij,ij->i", X, X)) + self._longest)
        # In a kernel value, which is at most one: from the squared distance, and from the exponential.
        errors = kernel.gamma * score_rounding(X.shape[1], np.float32) * reach + 1e-6
        if not (errors.max() < 1e-3 and 1e-20 < kernel.gamma < 1e20):
            return _values(X, *self._model)
        sums = _values(X.astype(np.float32), self._single, kernel, expansion)
        leads = np.where(expansion.is_first[:, :, None], 1, -1) * sums[expansion.targets]
        is_sure = (leads > self._sizes[expansion.targets][:, :, None] * errors).all(axis=1).any(axis=0)
        if len(unsure := np.flatnonzero(~is_sure)):
            sums[:, unsure] = _values(X[unsure], *self._model)
        return sums


def kernel_expansion(X: Array, kernel: KernelFunction, expansion: Expansion, answer: Answer) -> Array:
    is_direct = _is_direct(kernel.name, len(expansion.intercepts))
    if issparse(X) != issparse(expansion.vectors) or (issparse(X) and not is_direct):
        raise Declined(
            "oneDAL takes sparse rows only for two classes or one target, with a linear or RBF kernel"
        )
    vectors, origin = solver.about_the_middle(expansion.vectors, kernel)
    count, out = vectors.shape[0], np.empty((X.shape[0], expansion.width_of(answer)))
    by_pair = len(expansion.intercepts) * (8 if answer == "probabilities" else 2)
    # Direct blocks only bound the wait for Ctrl-C.
    held = count // 128 + X.size // X.shape[0] if is_direct else count + X.shape[1]
    step = max(_FEWEST_ROWS, _BLOCK_VALUES // (held + by_pair))
    is_screened = answer == "winner" and kernel.name == "rbf" and not is_direct and X.shape[1] >= solver.WIDE
    screen = _Screen(vectors, kernel, expansion) if is_screened and count else None
    for start in range(0, X.shape[0], step):
        block = X[start : start + step]
        block = block.astype(np.float64, copy=False) if origin is None else offsets(block, origin, np.float64)
        sums = finite(screen.values(block) if screen else _values(block, vectors, kernel, expansion))
        if answer == "winner":
            out[start : start + step] = one_vs_one.winners(xp, sums, expansion.targets, expansion.is_first)
        else:
            out[start : start + step] = sums.T if answer == "values" else one_vs_one.couple(sums, expansion)
    return out


def _can_expand(task: Task) -> str | None:
    if task.traits.get("pairs", 1) > max(task.traits.get("vectors", 0), 256):
        return "with so many small classes, the work is in the pairs' sums, which stock takes as fast"
    return (
        None if _is_direct(task.traits.get("kernel", ""), task.traits.get("pairs", 1)) else dense_only(task)
    )


KERNELS = {
    "svc_pairs": Kernel(solver.svc_pairs, solver.can_solve),
    "svm_dual": Kernel(solver.svm_dual, solver.can_solve),
    "kernel_expansion": Kernel(kernel_expansion, _can_expand),
}
