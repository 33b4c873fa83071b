"""A graph's leading eigenvectors, by subspace iteration with Chebyshev filters (Zhou and others, 2006).

That needs no factorisation, and takes the longer the closer the eigenvalues are. Where a factorisation would
be the quicker way, it is a symmetric one, for ARPACK's shift-invert mode.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import ArpackError, LinearOperator, eigsh, splu

from sklearnex_uxl.backends.native.library import compressed, kernels
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, thread_budget
from sklearnex_uxl.operations.graphs import Graph

_STRIP, _SPARE_VECTORS = 8, 6
_MOST_GROWTH = 1e5  # of one direction over another in a filter, which a Cholesky factor can still undo
_ERROR, _LEAST_RESIDUAL = 1e-9, 5e-14
_LEAST_GAP = 1e-12
_SHIFT = 1e-5


def _filtered(A: Array, block: Array, degree: int, low: float, high: float) -> Array:
    centre, radius = float(high + low) / 2, float(high - low) / 2
    if sparse.issparse(A):
        block = np.array(block, order="C")
        kernels().chebyshev_filter(*compressed(A, np.float64), degree, centre, radius, block, thread_budget())
        return block
    older, block = block, (A @ block - centre * block) / radius
    for _ in range(degree - 1):
        older, block = block, 2 / radius * (A @ block - centre * block) - older
    return block


def _gap(values: Array, count: int, each: bool) -> float:
    """`values` fall from the last of the ones, and `count` follow it."""
    gaps = -np.diff(values[: count + 2])
    return float(gaps.min() if each else gaps[-1])


def _by_filters(
    A: Array, graph: Graph, known: Array, count: int, each: bool, budget: float
) -> tuple[Array, Array] | None:
    """``None`` once it is clear that this takes more products than the `budget`.

    Rows are never mixed but by A, so that a node of a tiny degree keeps its relative precision.
    """
    width, roots = _STRIP * -(-(count + _SPARE_VECTORS) // _STRIP), graph.roots[:, None]
    block = np.random.default_rng(0).uniform(-1, 1, (len(roots), width)) * roots
    while budget > 0:
        block -= known @ (known.T @ block)
        block /= np.sqrt(np.einsum("ij,ij->j", block, block))
        images = _filtered(A, block, 1, -1.0, 1.0)
        try:
            values, rotation = linalg.eigh(block.T @ images, block.T @ block)
        except (linalg.LinAlgError, ValueError):
            return None
        values, block, images = values[::-1], block @ rotation[:, ::-1], images @ rotation[:, ::-1][:, :count]
        scaled, misses = block[:, :count] / roots, (images - block[:, :count] * values[:count]) / roots
        residual = float((np.abs(misses).max(axis=0) / np.abs(scaled).max(axis=0)).max())
        wanted = max(_ERROR * _gap(np.append(1, values), count, each), _LEAST_RESIDUAL)
        if residual <= wanted:
            return values, block[:, :count]
        low, high = graph.floor - 1e-3, max(values[-1], graph.floor)
        top, rate = (
            math.acosh(max(1, 1 + 2 * (each - high) / (high - low))) for each in (1, values[count - 1])
        )
        needed = math.log(4 * residual / wanted) / max(rate, 1e-9)
        if residual < 1e-2 and needed > 2 * budget:
            return None
        degree = max(1, math.ceil(min(needed, math.log(_MOST_GROWTH) / max(top, 1e-9), budget)))
        block, budget = _filtered(A, block, degree, low, high), budget - degree - 2
    return None


def _shifted_solver(A: Array) -> Callable[[Array], Array]:
    """It solves with the Laplacian, made definite by a small shift."""
    if sparse.issparse(A):
        laplacian = ((1 + _SHIFT) * sparse.identity(A.shape[0], format="csr") - A).T
        return splu(laplacian, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True}).solve
    np.fill_diagonal(np.negative(A, out=A), 1 + _SHIFT)
    upper = linalg.cho_factor(A.T, overwrite_a=True, check_finite=False)[0]
    return lambda vector: linalg.blas.dtrsv(upper, linalg.blas.dtrsv(upper, vector, trans=1))


def _by_factorising(A: Array, graph: Graph, known: Array, count: int) -> tuple[Array, Array]:
    def apply(vector: Array) -> Array:
        found = solve(vector - known @ (vector @ known))
        return found - known @ (found @ known)

    start = np.random.default_rng(0).uniform(-1, 1, len(known)) * graph.roots
    try:
        solve = _shifted_solver(A)
        inverses, vectors = eigsh(
            LinearOperator(A.shape, apply, dtype=float), count + 1, which="LA", v0=start
        )
    except (ArpackError, linalg.LinAlgError, RuntimeError) as error:
        raise Declined(f"the eigensolver failed ({error})") from None
    return 1 + _SHIFT - 1 / inverses[::-1], vectors[:, :0:-1]


def _sparse_budget(A: Array, count: int) -> float:
    """The products that a factorisation is worth. In a banded order, the band is about the widest cut."""
    rows = A.shape[0]
    band = float(np.mean(np.arange(rows) - np.minimum.reduceat(np.append(A.indices, rows), A.indptr[:-1])))
    budget = (12_000 * rows + 0.15 * abs(band) ** 3) / (0.1 * A.nnz * (count + _SPARE_VECTORS) + 5_000)
    # The eigenvalues of a long graph are close together.
    return budget if 3 * rows < budget * abs(band) else 0


def leading_eigenvectors(adjacency: Array, graph: Graph, count: int, *, each: bool) -> Array:
    A, order = adjacency, np.arange(adjacency.shape[0])
    if sparse.issparse(A):
        order = csgraph.reverse_cuthill_mckee(A, symmetric_mode=True)
        A = A[order][:, order]
        graph = graph._replace(roots=graph.roots[order], components=graph.components[order])
    known = (graph.components[:, None] == np.arange(graph.components.max() + 1)) * graph.roots[:, None]
    known /= np.linalg.norm(known, axis=0)
    out = np.empty((len(order), count))
    out[order, : known.shape[1]] = known
    if count := count - known.shape[1]:
        budget = (
            _sparse_budget(A, count) if sparse.issparse(A) else 30 + len(A) / 8 / (count + _SPARE_VECTORS)
        )
        found = _by_filters(A, graph, known, count, each, budget)
        values, out[order, known.shape[1] :] = found or _by_factorising(A, graph, known, count)
        if not _gap(np.append(1, values), count, each) > _LEAST_GAP:
            raise Declined("eigenvalues coincide, so stock's rounding chooses the vectors")
    return out


KERNELS = {"leading_eigenvectors": Kernel(leading_eigenvectors)}
