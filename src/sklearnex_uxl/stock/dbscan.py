"""DBSCAN's private step."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.cluster._dbscan_inner import dbscan_inner


def labels_from_lists(core: Any, lists: Any) -> Any:
    """The clusters, given a mask of the core rows and an array of each row's neighbours."""
    labels = np.full(len(core), -1, np.intp)
    dbscan_inner(core.astype(np.uint8), lists, labels)
    return labels
