"""What SpectralClustering and SpectralEmbedding share: the embedding of a graph, in the place of stock's."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import kernel_matrices
from sklearnex_uxl.estimators.parallel import in_threads
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.graphs import Graph, leading_eigenvectors
from sklearnex_uxl.stock import spectral as stock
from sklearnex_uxl.stock.frames import warn

_ROWS_AT_ONCE = 64
_ROWS_PER_VECTOR = 5
_ASYMMETRY = 1e-11  # stock warns from ten times this
_DEFINITE_KERNELS = ("rbf", "laplacian")


def check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if model.eigen_solver not in (None, "arpack"):
        raise Declined("the other solvers stop early, at an answer of their own")
    if model.eigen_tol not in ("auto", 0):
        raise Declined("with eigen_tol set, the answer depends on where ARPACK stops")
    return task("leading_eigenvectors", X)._replace(dtype="float64")


def _require_degrees(degrees: Array, lowest: float, asymmetry: float) -> Array:
    """Their roots."""
    if not (lowest >= 0 and asymmetry <= _ASYMMETRY and 1e-200 < degrees.min() <= degrees.max() < 1e200):
        raise Declined("the affinities are negative or not symmetric, or a row has no neighbour")
    return np.sqrt(degrees)


def _sparse_graph(affinity: Any) -> tuple[Array, Graph]:
    weights = sparse.csr_matrix(affinity, dtype=np.float64, copy=True)
    if not weights.data.all():
        raise Declined("stock takes a stored zero for an edge")
    weights -= sparse.diags(weights.diagonal())
    asymmetry = abs(weights - weights.T).max()
    roots = _require_degrees(np.asarray(weights.sum(axis=0)).ravel(), weights.min(), asymmetry)
    weights.data /= roots[weights.indices] * np.repeat(roots, np.diff(weights.indptr))
    return weights, Graph(roots, connected_components(weights, directed=False)[1])


def _dense_components(weights: Array, most: int) -> Array:
    """It stops after one more than `most`."""
    labels = np.full(len(weights), -1)
    for label in range(most + 1):
        front = [int(labels.argmin())]
        labels[front] = label
        while front and (labels < 0).any():
            found = np.flatnonzero((weights[front.pop()] > 0) & (labels < 0))
            labels[found] = label
            front += found.tolist()
        if labels.min() >= 0:
            break
    return labels


def _dense_graph(affinity: Array, count: int, is_definite: bool) -> tuple[Array, Graph]:
    weights = np.empty(affinity.shape)

    def read(rows: slice) -> tuple[Array, float, float]:
        weights[rows] = affinity[rows]
        np.fill_diagonal(weights[rows, rows], 0)
        if is_definite:
            return weights[rows].sum(axis=1), 0, 0
        below = affinity[rows, : rows.stop].astype(np.float64) - affinity[: rows.stop, rows].T
        return weights[rows].sum(axis=1), weights[rows].min(), np.abs(below).max()

    def scale(rows: slice) -> None:
        weights[rows] /= np.outer(roots[rows], roots)

    degrees, lowest, asymmetry = zip(*in_threads(read, len(weights), _ROWS_AT_ONCE), strict=True)
    roots = _require_degrees(np.concatenate(degrees), np.min(lowest), np.max(asymmetry))
    components = _dense_components(weights, count)
    in_threads(scale, len(weights), _ROWS_AT_ONCE)
    return weights, Graph(roots, components)


def _embedding(
    adjacency: Any, *, n_components: int, random_state: Any, drop_first: bool, **unused: Any
) -> Array:
    rows, count, call = adjacency.shape[0], int(n_components) + drop_first, current_call()
    if adjacency.shape != (rows, rows) or adjacency.dtype not in (np.float64, np.float32):
        raise Declined("the affinities are not a square matrix of floats")
    if rows < _ROWS_PER_VECTOR * (count + 16):
        raise Declined("there are too few rows for so many components")
    call.n_jobs = None
    if sparse.issparse(adjacency):
        weights, graph = _sparse_graph(adjacency)
    else:
        weights, graph = _dense_graph(
            np.asarray(adjacency), count, call.estimator.affinity in _DEFINITE_KERNELS
        )
    # The components' vectors may be turned any way. That moves no cluster, but it does move an embedding.
    if (parts := graph.components.max() + 1) > (1 if drop_first else count):
        raise Declined("the graph is not connected, so stock's rounding chooses the vectors")
    vectors = leading_eigenvectors(weights, graph, count, each=drop_first).T / graph.roots
    highest, lowest = vectors.max(axis=1), vectors.min(axis=1)
    if drop_first and (np.abs(highest + lowest) < 1e-7 * highest).any():
        raise Declined("the graph is symmetric, so stock's rounding chooses the signs")
    if parts > 1:
        warn(stock.DISCONNECTED, UserWarning)
    stock.draw_start(rows, random_state)
    return stock.flip_signs(vectors.astype(adjacency.dtype, order="C"))[int(drop_first) :].T


SEAMS = (Seam(stock.EMBEDDING, _embedding), kernel_matrices.SEAM)
