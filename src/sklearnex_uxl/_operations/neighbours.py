"""Exact neighbour searches, by brute force and in a kd-tree.

Distances are float64, and as accurate as a sum of float64 differences, whatever the dtype of the data.
"""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl._operations.contract import Array, operation


class Metric(NamedTuple):
    """The Minkowski distance of order `p`, from 1 to infinity, or the cosine distance, for which p is 2."""

    p: float
    cosine: bool = False


class Nearest(NamedTuple):
    """A row for each query, in the order of distance and then of index. Indices are int64."""

    distances: Array
    indices: Array


class Neighbourhoods(NamedTuple):
    """The neighbours of a run of queries. Those of the i-th lie from ``starts[i]`` to ``starts[i + 1]``."""

    starts: Array
    indices: Array
    distances: Array  # empty unless asked for


class Tree(NamedTuple):
    """A complete kd-tree over a float64 matrix.

    Node i has the children 2i + 1 and 2i + 2. They halve its range of `order`, and the second takes an odd
    row. Its rows lie in the box from ``bounds[0, i]`` to ``bounds[1, i]``.
    """

    order: Array
    bounds: Array


@operation
def require_finite(X: Array) -> None:
    """Raise `NotFinite` if X holds NaN or infinity."""


@operation
def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    """The k rows of X nearest to each query, by brute force. Among equidistant rows the lowest wins.

    Both matrices are finite, each float32 or float64, and k is from 1 to the rows of X. A row of zeros is
    at a cosine distance of one from every row. Raises `NotFinite` if a distance overflows.

    Traits: ``metric``, and ``others``, the number of queries.
    """


@operation
def rows_within(
    X: Array, queries: Array | None, radius: float, p: float, *, distances: bool, by_distance: bool
) -> list[Neighbourhoods]:
    """The rows of X no further than `radius` from each query, by brute force, in the order of X.

    Without `queries`, each row of X is one, and is not its own neighbour. `by_distance` sorts the
    neighbours, and needs `distances`.
    """


@operation
def build_tree(X: Array, levels: int) -> Tree:
    """A tree whose nodes split at the median of their widest column. Raises `NotFinite`."""


@operation
def nearest_in_tree(X: Array, tree: Tree, queries: Array, k: int, p: float) -> Nearest:
    """As `nearest_rows`. The nearer child is searched first, and a row never displaces its equal."""


@operation
def within_in_tree(
    X: Array,
    tree: Tree,
    queries: Array | None,
    radius: float,
    p: float,
    *,
    distances: bool,
    by_distance: bool,
) -> list[Neighbourhoods]:
    """As `rows_within`, in the tree's order."""
