"""The steps of density clustering. Distances are Minkowski's of order p, and memory grows with the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias

from sklearnex_uxl.operations.contract import Array, operation
from sklearnex_uxl.operations.neighbours import Nearest, Tree

Shape: TypeAlias = Literal["gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine"]

# What spares a backend from meeting every pair, or a function that makes it, for a backend that needs it.
Guide: TypeAlias = Tree | Nearest | Callable[[], Tree | Nearest]


class Sphere(NamedTuple):
    """Says that the rows are points of the unit sphere, and that distances are the arcs between `angles`."""

    angles: Array
    slack: float  # the most by which a chord is rounded


class Window(NamedTuple):
    """A density's kernel, which is one at a distance of zero, and the error that its sums may have."""

    shape: Shape
    bandwidth: float
    absolute: float  # for each unit of weight
    relative: float


class Ordering(NamedTuple):
    rows: Array
    reach: Array
    predecessors: Array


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
def neighbour_lists(X: Array, k: int) -> Nearest:
    """Each float64 row's k nearest, itself included, at the very distances that `spanning_tree` takes."""


@operation
def spanning_tree(
    X: Array, guide: Guide | None, core: Array, alpha: float, p: float, sphere: Sphere | None
) -> Edges:
    """The minimum spanning tree, where a pair costs the largest of its `core` values and distance / alpha.

    Edges come in the order of Prim's algorithm from row 0. Among equal edges the lowest target wins, and
    then the source that joined first. Raises `NotFinite` if a cost overflows.

    The `guide` is a tree, or for wide Euclidean rows their `neighbour_lists`. Only a tree takes a `sphere`.
    Without a guide, X is the matrix of the distances, `alpha` and `p` are not used, and each edge's source
    is given as the row that joined last.
    """


@operation
def optics_order(
    X: Array,
    core: Array,
    p: float | None,
    radius: float,
    margin: float,
    ask: Callable[[int, Array], tuple[Array, Array]],
) -> Ordering:
    """The ordering of OPTICS, with each reach rounded to 15 decimals. Among equal ones the first row wins.

    Without `p`, or if a distance is within `margin` of the radius, it has to ``ask(row, is_waiting)``, which
    gives the waiting rows within the radius and their distances.
    """


@operation
def log_kernel_sums(
    X: Array, tree: Tree, weights: Array | None, queries: Array, window: Window, p: float, *, on_sphere: bool
) -> Array:
    """The logarithm of each query's weighted sum of kernel values. Points `on_sphere` are an arc apart."""
