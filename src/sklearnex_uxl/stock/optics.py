"""The private steps of OPTICS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from sklearn.cluster._optics import _compute_core_distances_, _validate_size
from sklearn.metrics import pairwise_distances
from sklearn.metrics.pairwise import _euclidean_distances
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

GRAPH = "sklearn.cluster._optics:compute_optics_graph"
# The warning's text, which users' filters match.
NOTHING_REACHED = (
    "All reachability values are inf. Set a larger max_eps or all data will be considered outliers."
)


def neighbours_needed(min_samples: Any, rows: int) -> int:
    _validate_size(min_samples, rows, "min_samples")
    return min_samples if min_samples > 1 else max(2, int(min_samples * rows))


def core_distances(X: Any, search: Any) -> Any:
    return _compute_core_distances_(X, search, search.n_neighbors, None)


def distances_from(X: Any, metric: str, options: dict[str, Any]) -> Callable[[int, Any], Any]:
    """What measures from one row to some others, with the products that stock takes for them."""
    if metric in ("euclidean", "l2"):
        norms = row_norms(X := X.copy("C"), squared=True)
        return lambda row, others: _euclidean_distances(X[[row]], X.take(others, 0), None, norms[others])[0]
    if metric == "cosine":
        X = normalize(X.copy("C"))
        return lambda row, others: (1 - X[[row]] @ X.take(others, 0).T).clip(0, 2)[0]
    return lambda row, others: pairwise_distances(X[[row]], X[others], metric, **options)[0]
