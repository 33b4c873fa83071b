"""The passes over all pairs of rows that scores of clusterings and of embeddings take."""

from __future__ import annotations

from sklearnex_uxl.operations.contract import Array, operation
from sklearnex_uxl.operations.pairwise import Measure


@operation
def cluster_distances(X: Array, starts: Array, measure: Measure) -> tuple[Array, Array]:
    """Each row's total distance to the other rows of its cluster, and its least mean distance to another.

    X is finite, dense or CSR, and cluster c has the rows from ``starts[c]`` to ``starts[c + 1]``. The measure
    is a distance, and the results are float64. Raises `NotFinite`.
    """


@operation
def count_ranks(values: Array, places: Array, margin: float) -> tuple[Array, Array]:
    """For each place in each row of `values`, how many of the row's values are below it, and equal to it.

    Equal ones differ by up to the share `margin`.
    """
