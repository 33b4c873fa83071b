"""The step of Isomap that SciPy takes."""

from __future__ import annotations

SHORTEST_PATHS = "sklearn.manifold._isomap:shortest_path"


def uses_dijkstra(method: str, nodes: int, edges: float) -> bool:
    """SciPy's other method, Floyd and Warshall's, sums in another order."""
    return method == "D" or (method == "auto" and edges < nodes * nodes / 4)
