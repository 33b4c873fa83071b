"""HDBSCAN's private steps."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster._hdbscan.hdbscan import HIERARCHY_dtype

TREE_LINKAGE = "sklearn.cluster._hdbscan.hdbscan:_hdbscan_prims"
BRUTE_LINKAGE = "sklearn.cluster._hdbscan.hdbscan:_hdbscan_brute"


def linkage(merges: Any, costs: Any) -> Any:
    """The single-linkage tree, from each merge's two clusters and size."""
    tree = np.zeros(len(costs), HIERARCHY_dtype)
    tree["left_node"], tree["right_node"], tree["cluster_size"] = merges.T
    tree["value"] = costs
    return tree
