"""Agglomerative clustering, with the merges that SciPy makes among equal distances."""

from __future__ import annotations

from typing import Literal, TypeAlias

from sklearnex_uxl.operations.contract import Array, operation, operation_on_any_dtype

Method: TypeAlias = Literal["single", "complete", "average", "ward"]
MetricName: TypeAlias = Literal["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "precomputed"]


@operation
def agglomerate(X: Array, method: Method, metric: MetricName, twins: Array, cut: float) -> Array:
    """A row for each merge, in the order in which they are found: a point of each cluster, and the height.

    X is finite. For Ward's method, `twins` has for each row the first that equals it. Its heights are right
    to about ten digits, and to SciPy's last bit where that decides their order, or their side of `cut`.
    """


@operation_on_any_dtype
def merge_edges(sources: Array, targets: Array) -> Array:
    """A row for each edge of a spanning tree: the clusters at its ends so far, and the size of their union.

    Of n rows, each is a cluster of its own number, and edge i makes cluster n + i.
    """
