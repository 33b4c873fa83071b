"""The calls and shapes at which ``python -m benchmarks gpu-limits`` compares a GPU with the host."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import cluster, decomposition, ensemble, linear_model, manifold, metrics, mixture, neighbors, svm

Call = Callable[[Any], Any]


class Case(NamedTuple):
    make: Callable[[Any, Any], Call]  # from X and y
    shapes: str  # such as "1e3x8"
    is_on_device: bool = False


def _fit(model: Any, target: Callable[[Any], Any] = lambda y: None) -> Callable[[Any, Any], Call]:
    return lambda X, y: functools.partial(model.fit, y=target(y))


def _query(model: Any, method: str, rows: int) -> Callable[[Any, Any], Call]:
    """It is fitted to so many rows of the same kind as X."""
    return lambda X, y: getattr(model.fit(*table(rows, X.shape[1], 1)), method)


def _scan(X: Any, y: Any) -> Call:
    nearest = neighbors.NearestNeighbors(n_neighbors=6).fit(X).kneighbors(X[:100])[0]
    return cluster.DBSCAN(float(np.median(nearest[:, -1]))).fit


def _classes(count: int) -> Callable[[Any], Any]:
    return lambda y: np.argsort(np.argsort(y)) * count // len(y)


_TALL = "1e6x50 2e5x200 1e5x400 5e4x800 1e4x1500"
_MIXTURE = {"max_iter": 10, "tol": 0, "init_params": "random_from_data", "random_state": 0}
_BOOSTING = ensemble.HistGradientBoostingRegressor(max_iter=20, early_stopping=False)
_FOREST = ensemble.RandomForestRegressor(50, n_jobs=-1)
CASES = {
    "Ridge": Case(_fit(linear_model.Ridge(), np.asarray), _TALL),
    "PCA": Case(_fit(decomposition.PCA(10, random_state=0)), _TALL),
    "KMeans 8": Case(_fit(cluster.KMeans(8, max_iter=20, random_state=0)), "1e6x8 2e5x200"),
    "KMeans 64": Case(_fit(cluster.KMeans(64, max_iter=20, random_state=0)), "3e5x3 2e5x32 1e5x200 3e4x800"),
    "KMeans 500": Case(_fit(cluster.KMeans(500, max_iter=20, random_state=0)), "2e5x3 5e4x32 5e4x200"),
    "Logistic 2": Case(_fit(linear_model.LogisticRegression(), _classes(2)), "1e5x50 1e6x50 1e5x800"),
    "Logistic 10": Case(
        _fit(linear_model.LogisticRegression(max_iter=30), _classes(10)), "1e5x50 2e4x800 1e5x400"
    ),
    "Mixture": Case(_fit(mixture.GaussianMixture(8, **_MIXTURE)), "3e5x8 1e5x32 3e4x128"),
    "Mixture diag": Case(
        _fit(mixture.GaussianMixture(8, covariance_type="diag", **_MIXTURE)), "3e5x8 1e5x128"
    ),
    "Mixture score": Case(
        _query(mixture.GaussianMixture(8, **_MIXTURE), "score_samples", 5_000), "1e6x8 1e5x128"
    ),
    "Brute neighbours": Case(
        _query(neighbors.NearestNeighbors(), "kneighbors", 30_000), "1e3x32 1e4x32 1e3x400 1e4x400"
    ),
    "Distances": Case(
        lambda X, y: functools.partial(metrics.pairwise_distances, Y=X[:3_000]), "1e4x32 4e3x800 3e4x800"
    ),
    "Closest": Case(
        lambda X, y: functools.partial(metrics.pairwise_distances_argmin, Y=X[:3_000]), "1e5x8 3e4x200"
    ),
    "SVR.predict": Case(_query(svm.SVR(), "predict", 4_000), "3e3x8 5e4x8 3e3x400 3e4x400"),
    "Boosting": Case(_fit(_BOOSTING, np.asarray), "1e4x10 5e4x10 2e4x100 2e5x10 2e5x50"),
    "SVC 2": Case(_fit(svm.SVC(), _classes(2)), "2e3x8 8e3x8 16e3x8 2e3x100 6e3x100 2e3x800"),
    "SVC 10": Case(_fit(svm.SVC(), _classes(10)), "8e3x8 25e3x8 8e3x100 5e3x800"),
    "SVC 60": Case(_fit(svm.SVC(), _classes(60)), "1e4x50"),
    "SVC C=40": Case(_fit(svm.SVC(C=40), _classes(2)), "8e3x4 8e3x30"),
    "SVC poly": Case(_fit(svm.SVC(kernel="poly"), _classes(2)), "6e3x8"),
    "SVC probability": Case(_fit(svm.SVC(probability=True), _classes(4)), "8e3x8"),
    "NuSVC": Case(_fit(svm.NuSVC(), _classes(2)), "5e3x8"),
    "OneClassSVM": Case(_fit(svm.OneClassSVM(nu=0.05)), "5e3x8 3e4x8"),
    "SVR": Case(_fit(svm.SVR(), np.asarray), "3e3x8 1e4x8 3e3x200"),
    "TSNE": Case(_fit(manifold.TSNE(max_iter=300, random_state=0)), "1e3x20 2e3x20 5e3x20"),
    "HDBSCAN": Case(_fit(cluster.HDBSCAN(copy=True)), "5e3x8 2e4x2 2e4x4 2e4x8 1e5x2 1e4x32 7e4x32 1e4x256"),
    "DBSCAN": Case(_scan, "3e4x4 3e4x8 3e4x14 1e5x8 5e3x32 2e4x32 1e4x256"),
    "Silhouette": Case(
        lambda X, y: functools.partial(metrics.silhouette_score, labels=_classes(8)(y)),
        "3e3x8 1e4x8 3e4x2 5e3x256",
    ),
    "Density": Case(_query(neighbors.KernelDensity(), "score_samples", 30_000), "100x8 2e3x2 2e3x32"),
    "Narrow density": Case(
        _query(neighbors.KernelDensity(bandwidth=0.02), "score_samples", 200_000), "1e5x2 1e4x8"
    ),
    "Tree neighbours": Case(
        _query(neighbors.NearestNeighbors(n_jobs=-1), "kneighbors", 200_000), "1e4x3 5e5x3 1e4x8 1e5x8 1e4x14"
    ),
    "Tree neighbours there": Case(
        _query(neighbors.NearestNeighbors(n_jobs=-1), "kneighbors", 200_000), "1e3x3 3e4x3 5e5x3 1e4x8", True
    ),
    "Forest there": Case(_query(_FOREST, "predict", 30_000), "1e3x20 3e4x20 1e6x20", True),
    "Boosted there": Case(
        _query(ensemble.HistGradientBoostingRegressor(), "predict", 5_000), "1e3x20 3e4x20 1e6x20", True
    ),
    "Ridge there": Case(_fit(linear_model.Ridge(), np.asarray), "1e4x32 4e5x32", True),
    "KMeans there": Case(_fit(cluster.KMeans(8, max_iter=10, random_state=0)), "1e4x32 4e5x32", True),
}


@functools.cache
def table(rows: int, columns: int, seed: int = 0) -> tuple[Any, Any]:
    """Eight clusters of float32 that overlap."""
    random = np.random.default_rng(seed)
    X = random.standard_normal((rows, columns), np.float32)
    X += np.random.default_rng(9).standard_normal((8, columns), np.float32)[random.integers(8, size=rows)]
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + random.standard_normal(rows) / 2
