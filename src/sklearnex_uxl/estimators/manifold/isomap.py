"""Isomap. Stock's fit runs, with our shortest paths."""

from __future__ import annotations

from typing import Any

from sklearn.manifold import Isomap

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.paths import shortest_paths
from sklearnex_uxl.stock import isomap as stock

_FLOYD_WARSHALL = "the paths are found by Floyd and Warshall's method, which is not supported"


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    found = inputs.on_host(task("shortest_paths", X))
    if not stock.uses_dijkstra(model.path_method, found.rows, found.rows * (model.n_neighbors or 0)):
        raise Declined(_FLOYD_WARSHALL)
    return found._replace(dtype="float64")


def _paths(graph: Any, method: str, directed: bool) -> Array:
    if not (graph.nnz and stock.uses_dijkstra(method, graph.shape[0], graph.nnz)):
        raise Declined(_FLOYD_WARSHALL)
    return shortest_paths(graph.tocsr())


_SEAMS = (Seam(stock.SHORTEST_PATHS, _paths),)

OVERRIDES = tuple(
    Override(Isomap, method, _check_fit, seams=_SEAMS, accepts=MATRICES)
    for method in ("fit", "fit_transform")
)
