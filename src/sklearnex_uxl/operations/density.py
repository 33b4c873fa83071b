"""The steps of density clustering. Distances are Minkowski's of order p, and memory grows with the rows."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation
from sklearnex_uxl.operations.neighbours import Tree


class Edges(NamedTuple):
    sources: Array
    targets: Array
    costs: Array


@operation
def weight_within(
    X: Array, tree: Tree | None, weights: Array | None, radius: float, p: float, enough: float
) -> Array:
    """The total weight within `radius` of each row, its own included. A sum may stop on reaching `enough`."""


@operation
def density_clusters(X: Array, tree: Tree | None, core: Array, radius: float, p: float) -> Array:
    """A label for each row, given a mask of the core rows.

    Core rows within `radius` of each other share a cluster, and clusters are numbered in the order of their
    first core rows. Any other row takes the lowest label of a core row within `radius`, or else -1.

    Traits: ``metric``.
    """


@operation
def core_distances(X: Array, tree: Tree | None, k: int, p: float) -> Array:
    """Each row's distance to its k-th nearest, itself included. Raises `NotFinite` if one overflows."""


@operation
def spanning_tree(X: Array, tree: Tree | None, core: Array, alpha: float, p: float) -> Edges:
    """The minimum spanning tree, where a pair costs the largest of its `core` values and distance / alpha.

    Edges come in the order of Prim's algorithm from row 0. Among equal edges the lowest target wins, and
    then the source that joined first. Raises `NotFinite` if a cost overflows.

    Without a tree, X is the matrix of the distances, `alpha` and `p` are not used, and each edge's source is
    given as the row that joined last.
    """
