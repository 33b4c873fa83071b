"""HDBSCAN's private steps."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster._hdbscan.hdbscan import MST_edge_dtype, _process_mst

TREE_LINKAGE = "sklearn.cluster._hdbscan.hdbscan:_hdbscan_prims"
BRUTE_LINKAGE = "sklearn.cluster._hdbscan.hdbscan:_hdbscan_brute"


def linkage(sources: Any, targets: Any, costs: Any) -> Any:
    """The single-linkage tree of a spanning tree's edges."""
    edges = np.empty(len(costs), MST_edge_dtype)
    edges["current_node"], edges["next_node"], edges["distance"] = sources, targets, costs
    return _process_mst(edges)
