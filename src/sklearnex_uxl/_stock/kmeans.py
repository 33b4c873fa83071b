"""KMeans's private steps and attributes."""

from __future__ import annotations

from typing import Any

from sklearn.cluster._k_means_common import _is_same_clustering as is_same_clustering

from sklearnex_uxl._stock.threads import thread_limit
from sklearnex_uxl._stock.version import RELEASE

__all__ = ["is_same_clustering"]

DISTANCES = "sklearn.cluster._kmeans:KMeans._transform"
FIT_SKIPS = ("_check_params_vs_input", "_init_centroids")
PREDICT_SKIPS = ("_check_test_data",)
TRANSFORM_SKIPS = ("_check_test_data", "_transform")


def settle_parameters(model: Any, X: Any, mean_variance: Any) -> tuple[int, float]:
    """Let stock check the parameters and warn. Returns the number of runs, and the tolerance."""
    # It reads only the shape, and the variance, for which a few rows stand in.
    model._check_params_vs_input(X[: model.n_clusters])
    model._tol = mean_variance * model.tol if model.tol or RELEASE >= (1, 10) else 0
    model._n_threads = thread_limit()
    return model._n_init, model._tol


def check_centre_shape(model: Any, X: Any, centres: Any) -> None:
    model._validate_center_shape(X, centres)


def stock_start(model: Any, X: Any, random_state: Any, weights: Any) -> Any:
    """The starting centres for a random or callable `init`."""
    return model._init_centroids(
        X, x_squared_norms=None, init=model.init, random_state=random_state, sample_weight=weights
    )


def set_output_width(model: Any, width: int) -> None:
    model._n_features_out = width


def too_few_clusters(distinct: int, wanted: int) -> str:
    """The warning's text, which users' filters match."""
    return (
        f"Number of distinct clusters ({distinct}) found smaller than n_clusters ({wanted}). "
        "Possibly due to duplicate points in X."
    )
