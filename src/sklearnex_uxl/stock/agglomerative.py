"""The private steps of agglomerative clustering."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster._hierarchical_fast import single_linkage_label

WARD = "sklearn.cluster._agglomerative:ward_tree"
LINKAGE = "sklearn.cluster._agglomerative:linkage_tree"
# Stock's names of the metrics, and SciPy's.
METRICS: dict[str, Any] = {
    **{
        name: name for name in ("euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine", "precomputed")
    },
    **{"l2": "euclidean", "l1": "cityblock", "manhattan": "cityblock"},
}


def is_scipys(method: str, metric: str) -> bool:
    """Whether SciPy builds the tree. Unlike stock's own single linkage, it puts the lower child first."""
    return method != "single" or metric in ("cosine", "sqeuclidean", "precomputed")


def tree(merges: Any, *, lower_first: bool, return_distance: bool) -> tuple[Any, ...]:
    """What both steps return, from merges in any order that name a point of each cluster."""
    table = single_linkage_label(merges[np.argsort(merges[:, 2], kind="stable")])
    children = table[:, :2].astype(np.intp)
    if lower_first:
        children.sort()
    return children, 1, len(children) + 1, None, *[table[:, 2]] * bool(return_distance)
