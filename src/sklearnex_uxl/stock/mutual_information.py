"""The private steps of the estimates of mutual information."""

from __future__ import annotations

from typing import Any

from sklearn.neighbors import NearestNeighbors

OF_TWO_CONTINUOUS = "sklearn.feature_selection._mutual_info:_compute_mi_cc"
OF_CONTINUOUS_AND_DISCRETE = "sklearn.feature_selection._mutual_info:_compute_mi_cd"


def searches_by_products(rows: int, k: int) -> bool:
    """So few rows get no tree, and their distances then carry the rounding of an expansion."""
    return k >= rows // 2


def rounded_distances(values: Any, k: int) -> Any:
    return NearestNeighbors(n_neighbors=k).fit(values[:, None]).kneighbors()[0][:, -1]
