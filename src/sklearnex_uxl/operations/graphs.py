"""The spectrum of a graph."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation


class Graph(NamedTuple):
    """What goes with a normalised adjacency, ``weights / outer(roots, roots)``, whose diagonal is zero."""

    roots: Array  # of the degrees
    components: Array  # each node's, from zero


@operation
def leading_eigenvectors(adjacency: Array, graph: Graph, count: int, *, each: bool) -> Array:
    """The eigenvectors of the `count` largest eigenvalues, falling, as columns. Each component has a one.

    The matrix is symmetric, dense or CSR, and may be overwritten. It declines unless rounding leaves their
    span well defined, or with `each`, every vector.
    """
