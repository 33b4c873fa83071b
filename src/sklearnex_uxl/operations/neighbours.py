"""Exact neighbour searches, by brute force and in a tree.

Distances are float64, and as accurate as a sum of float64 differences, whatever the dtype of the data.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from sklearnex_uxl.operations.contract import Array, operation, reduction

# Sorts each row of some distances, and of their indices with it, in place. It decides the order of equals.
ListSort: TypeAlias = Callable[[Array, Array], None]


class Metric(NamedTuple):
    """The Minkowski distance of order `p`, from 1 to infinity, or the cosine distance, for which p is 2."""

    p: float
    cosine: bool = False


class Nearest(NamedTuple):
    """A row for each query, in the order of distance. Indices are int64."""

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
    row. Its rows lie in the box from ``bounds[0, i]`` to ``bounds[1, i]``. In a ball tree, which only the
    searches take, they lie within ``radii[i]`` of ``bounds[0, i]``.
    """

    order: Array
    bounds: Array
    radii: Array = None


@reduction()
def require_finite(X: Array) -> None:
    """Raise `NotFinite` if X holds NaN or infinity."""


@operation
def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    """The k rows of X nearest to each query, by brute force. Among equidistant rows, any may win.

    Both matrices are finite, each float32 or float64, and k is from 1 to the rows of X. A row of zeros is
    at a cosine distance of one from every row. Raises `NotFinite` if a distance overflows.

    Traits: ``metric``, and ``others``, the number of queries.
    """


@operation
def nearest_by_heaps(
    X: Array, queries: Array, k: int, p: float, starts: Array, sort: ListSort, *, any_order: bool
) -> Nearest:
    """As `nearest_rows`, with the rows that scikit-learn's heaps keep among ties. `sort` gets the heaps.

    The rows from each of `starts` to the next fill a heap, and those heaps are merged. With none, one heap
    takes every row. Unless `any_order` will do, the distances compared are summed column by column.
    """


@operation
def squared_distances(X: Array, queries: Array) -> Array:
    """From each query to each row of X. Raises `NotFinite`."""


@operation
def rows_within(
    X: Array, queries: Array | None, radius: float, metric: Metric, *, distances: bool, by_distance: bool
) -> list[Neighbourhoods]:
    """The rows of X no further than `radius` from each query, by brute force, in the order of X.

    Without `queries`, each row of X is one, and is not its own neighbour. `by_distance` sorts each list
    that has no two equal distances, and needs `distances`. For the cosine, the radius and the distances are
    Euclidean ones between rows of unit length.
    """


@operation
def build_tree(X: Array, levels: int) -> Tree:
    """A tree whose nodes split at the median of their widest column. Raises `NotFinite`."""


@operation
def nearest_in_tree(X: Array, tree: Tree, queries: Array, k: int, p: float, sort: ListSort) -> Nearest:
    """As `nearest_by_heaps`, with rows met as in scikit-learn's search of the same tree."""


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


@operation
def listed_arcs(X: Array, queries: Array, starts: Array, rows: Array, *, reduced: bool) -> Array:
    """Stock's haversine distance from query i to each of ``rows[starts[i]:starts[i + 1]]``.

    A `reduced` one is the square of the sine of half the arc.
    """
