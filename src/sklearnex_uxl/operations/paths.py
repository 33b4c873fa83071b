"""Distances along a graph."""

from __future__ import annotations

from sklearnex_uxl.operations.contract import Array, operation


@operation
def shortest_paths(graph: Array) -> Array:
    """Between all nodes of a square CSR matrix, whose entries, zeros included, are edges in both directions.

    Each length is summed from the row's node onwards, as Dijkstra's method sums it.
    """
