"""Work that is heavy enough for a GPU, on float32, and what the GPU should reach on it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import cluster, datasets, ensemble, manifold, metrics, neighbors, svm

from benchmarks.datasets import flights
from benchmarks.workload import Workload, supervised, unsupervised


class Heavy(NamedTuple):
    make: Callable[[], Workload]
    times_host: float = 0.9
    times_stock: float = 0.0
    stock: bool = True  # false where stock would take from several minutes to hours


def classes(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    X, y = datasets.make_classification(rows, columns, n_informative=columns // 2, random_state=0)
    return X.astype(np.float32), y


def blobs(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Twenty clusters of unit spread that touch."""
    X, y = datasets.make_blobs(rows, columns, centers=20, center_box=(-2, 2), random_state=0)
    return X.astype(np.float32), y


def _call(function: Callable[..., Any], *arguments: Any) -> Workload:
    return Workload({"call": lambda: function(*arguments)}, np.mean)


def _boosting_flights() -> Workload:
    X, y = flights(300_000)
    X = np.hstack([X, X[:, :1] == np.arange(1, 13)], dtype=np.float32)
    return supervised(ensemble.HistGradientBoostingRegressor(random_state=0), X, y, 10_000, False)


def _density() -> Workload:
    X = blobs(200_000, 32)[0]
    return _call(neighbors.KernelDensity().fit(X).score_samples, X)


def _neighbours() -> Workload:
    X = blobs(1_010_000, 128)[0]
    return _call(lambda: neighbors.NearestNeighbors(n_neighbors=10).fit(X[10_000:]).kneighbors(X[:10_000])[0])


def _lloyd() -> Workload:
    X = blobs(1_000_000, 128)[0]
    return unsupervised(cluster.KMeans(1_000, init=X[:1_000], max_iter=10, tol=0), X, lambda m: m.inertia_)


def _noise(model: Any) -> float:
    return float(np.mean(model.labels_ < 0) + model.labels_.max() + 1)


HEAVY = {
    "boosting_900k": Heavy(
        lambda: supervised(
            ensemble.HistGradientBoostingClassifier(random_state=0), *classes(910_000, 50), 10_000, False
        ),
        times_stock=10,
    ),
    "boosting_dummies": Heavy(_boosting_flights),
    "svc_40k": Heavy(lambda: supervised(svm.SVC(), *classes(40_200, 100), 200, False), 3),
    "tsne_20k": Heavy(
        lambda: unsupervised(
            manifold.TSNE(random_state=0), blobs(20_000, 100)[0], lambda m: m.kl_divergence_
        ),
        4,
    ),
    "hdbscan_30k": Heavy(lambda: unsupervised(cluster.HDBSCAN(copy=True), blobs(30_000, 32)[0], _noise), 5),
    "dbscan_100k": Heavy(lambda: unsupervised(cluster.DBSCAN(4.8), blobs(100_000, 32)[0], _noise), 3),
    "silhouette_200k": Heavy(lambda: _call(metrics.silhouette_score, *blobs(200_000, 32)), 10, stock=False),
    "kernel_density_200k": Heavy(_density, 10, stock=False),
    "neighbours_1m": Heavy(_neighbours),
    "lloyd_1m": Heavy(_lloyd),
}
