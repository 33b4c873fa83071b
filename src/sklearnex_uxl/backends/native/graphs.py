"""A graph's leading eigenvectors, with no factorisation: by subspace iteration with Chebyshev filters
(Zhou and others, 2006), or for a dense graph, whose products are dear, by block Lanczos.

Both take the longer the closer the eigenvalues are. Where a factorisation would be the quicker way, it is a
symmetric one, for ARPACK's shift-invert mode.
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
_FEWEST_RESTARTS, _MOST_SOLVES = 20, 3_000
_LANCZOS_VECTORS, _ROWS_PER_LANCZOS_VECTOR = 120, 16  # a basis of so many costs as much as a factorisation


def _filtered(A: Array, block: Array, degree: int, low: float, high: float) -> Array:
    centre, radius = float(high + low) / 2, float(high - low) / 2
    block = np.array(block, order="C")
    kernels().chebyshev_filter(*compressed(A, np.float64), degree, centre, radius, block, thread_budget())
    return block


def _gap(values: Array, count: int, each: bool) -> float:
    """`values` fall from the last of the ones, and `count` follow it."""
    gaps = -np.diff(values[: count + 2])
    return float(gaps.min() if each else gaps[-1])


def _start(graph: Graph, count: int) -> Array:
    width = _STRIP * -(-(count + _SPARE_VECTORS) // _STRIP)
    return np.random.default_rng(0).uniform(-1, 1, (len(graph.roots), width)) * graph.roots[:, None]


def _residual(graph: Graph, vectors: Array, misses: Array) -> float:
    """In the embedding, where each row is divided by its root."""
    largest = [np.abs(each / graph.roots[:, None]).max(axis=0) for each in (misses, vectors)]
    return float((largest[0] / largest[1]).max())


def _wanted_residual(values: Array, count: int, each: bool) -> float:
    return max(_ERROR * _gap(np.append(np.ones(1), values), count, each), _LEAST_RESIDUAL)


def _by_lanczos(A: Array, graph: Graph, known: Array, count: int, each: bool) -> tuple[Array, Array] | None:
    """As `_by_filters`. The basis has a row for each vector, and grows by the Ritz vectors' residuals."""
    block = _start(graph, count).T
    most = min(len(A) // 3, _LANCZOS_VECTORS + len(A) // _ROWS_PER_LANCZOS_VECTOR)
    basis, images, small = np.empty((most, len(A))), np.empty((most, len(A))), np.empty((most, most))
    size, width, history = 0, len(block), []
    while size + width <= most:
        for _ in range(2):
            block = block - (block @ known) @ known.T - (block @ basis[:size].T) @ basis[:size]
            block /= np.maximum(np.linalg.norm(block, axis=1, keepdims=True), 1e-300)
            lengths, turn = np.linalg.eigh(block @ block.T)
            block = (turn[:, lengths > 1e-10] / np.sqrt(lengths[lengths > 1e-10])).T @ block
        new = slice(size, size := size + len(block))
        if not len(block) or size <= count:
            return None
        basis[new], images[new] = block, block @ A
        small[new, :size] = images[new] @ basis[:size].T
        values, turn = (part[..., : -width - 1 : -1] for part in np.linalg.eigh(small[:size, :size]))
        vectors = turn.T @ basis[:size]
        block = turn.T @ images[:size] - values[:, None] * vectors
        history.append(_residual(graph, vectors[:count].T, block[:count].T))
        if history[-1] <= (wanted := _wanted_residual(values, count, each)):
            return values, vectors[:count].T
        # It speeds up as it goes, so it is given up only if twice the recent rate would not do.
        steps_left = (most - size) / width
        if (
            len(history) > 6
            and history[-1] * min(history[-1] / history[-4], 1) ** (steps_left * 2 / 3) > wanted
        ):
            return None
    return None


def _by_filters(
    A: Array, graph: Graph, known: Array, count: int, each: bool, budget: float
) -> tuple[Array, Array] | None:
    """``None`` once it is clear that this takes more products than the `budget`.

    Rows are never mixed but by A, so that a node of a tiny degree keeps its relative precision.
    """
    block = _start(graph, count)
    while budget > 0:
        block -= known @ (known.T @ block)
        block /= np.sqrt(np.einsum("ij,ij->j", block, block))
        images = _filtered(A, block, 1, -1.0, 1.0)
        try:
            values, rotation = linalg.eigh(block.T @ images, block.T @ block)
        except (linalg.LinAlgError, ValueError):
            return None
        values, block, images = values[::-1], block @ rotation[:, ::-1], images @ rotation[:, ::-1][:, :count]
        residual = _residual(graph, block[:, :count], images - block[:, :count] * values[:count])
        wanted = _wanted_residual(values, count, each)
        if residual <= wanted:
            return values, block[:, :count]
        low, high = -1.001, max(values[-1], -1.0)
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
    # Where eigenvalues coincide, ARPACK would take as long to fail as stock then takes again.
    restarts = max(_FEWEST_RESTARTS, _MOST_SOLVES // (count + 10))
    try:
        solve = _shifted_solver(A)
        inverse = LinearOperator(A.shape, apply, dtype=float)
        inverses, vectors = eigsh(inverse, count + 1, which="LA", v0=start, maxiter=restarts)
    except (ArpackError, linalg.LinAlgError, RuntimeError) as error:
        raise Declined(f"the eigensolver failed ({error})") from None
    return 1 + _SHIFT - 1 / inverses[::-1], vectors[:, :0:-1]


def _sparse_budget(A: Array, count: int) -> float:
    """The products that a factorisation is worth. In a banded order, the band is about the widest cut."""
    rows = A.shape[0]
    band = float(
        np.mean(np.arange(rows) - np.minimum.reduceat(np.append(A.indices, np.intp(rows)), A.indptr[:-1]))
    )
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
        if sparse.issparse(A):
            found = _by_filters(A, graph, known, count, each, _sparse_budget(A, count))
        else:
            found = _by_lanczos(A, graph, known, count, each)
        values, out[order, known.shape[1] :] = found or _by_factorising(A, graph, known, count)
        if not _gap(np.append(np.ones(1), values), count, each) > _LEAST_GAP:
            raise Declined("eigenvalues coincide, so stock's rounding chooses the vectors")
    return out


KERNELS = {"leading_eigenvectors": Kernel(leading_eigenvectors)}
