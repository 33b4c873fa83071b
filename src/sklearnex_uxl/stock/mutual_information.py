"""The private steps of the estimates of mutual information."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics.cluster._supervised import check_clusterings
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.stock.shortcuts import may_warn_of_classes

__all__ = ["check_clusterings"]

OF_TWO_CONTINUOUS = "sklearn.feature_selection._mutual_info:_compute_mi_cc"
OF_CONTINUOUS_AND_DISCRETE = "sklearn.feature_selection._mutual_info:_compute_mi_cd"
OF_TWO_DISCRETE = "sklearn.metrics.cluster._supervised:mutual_info_score"


def are_plain_labels(distinct: Any, rows: int) -> bool:
    """Whether `check_clusterings` accepts in silence a vector with these values, and perhaps zero."""
    if may_warn_of_classes(len(distinct) + 1, rows):
        return False
    if distinct.dtype.kind == "f":
        return bool(((distinct == np.trunc(distinct)) & (np.abs(distinct, dtype=float) < 2**31)).all())
    return distinct.dtype.kind in "biuU" or isinstance(distinct[0], str)


def searches_by_products(rows: int, k: int) -> bool:
    """So few rows get no tree, and their distances then carry the rounding of an expansion."""
    return k >= rows // 2


def rounded_distances(values: Any, k: int) -> Any:
    return NearestNeighbors(n_neighbors=k).fit(values[:, None]).kneighbors()[0][:, -1]
