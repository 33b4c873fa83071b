from collections.abc import Callable
from typing import Any

from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import make_blobs

from benchmarks.datasets import fashion, flights
from benchmarks.workload import Growth, Sweep, unsupervised


def cluster_count(model: Any) -> float:
    return model.labels_.max() + 1


TITLE = "DBSCAN and HDBSCAN"
WORKLOADS = {
    "dbscan_flights": lambda: unsupervised(DBSCAN(0.5), flights(60_000, True)[0], cluster_count),
    "dbscan_2d": lambda: unsupervised(
        DBSCAN(0.05), make_blobs(100_000, centers=10, random_state=0)[0], cluster_count
    ),
    "dbscan_fashion": lambda: unsupervised(DBSCAN(4.0), fashion(10_000)[0], cluster_count),
    "hdbscan_flights": lambda: unsupervised(HDBSCAN(30, copy=True), flights(25_000, True)[0], cluster_count),
}

SWEEPS = [
    Sweep("DBSCAN", DBSCAN, ("fit",)),
    Sweep("HDBSCAN", lambda: HDBSCAN(copy=True), ("fit",)),
    Sweep("HDBSCAN(cosine)", lambda: HDBSCAN(metric="cosine", copy=True), ("fit",)),
]


def _fit_blobs(model: Any, rows: int, columns: int) -> Callable[[], Any]:
    X = make_blobs(rows, columns, centers=10, random_state=0)[0]
    return lambda: model.fit(X)


GROWTH = [
    Growth("dbscan", lambda rows: _fit_blobs(DBSCAN(0.05), rows, 2), 100_000, 1.1),
    # At 300,000 rows this eps gives ten billion pairs of neighbours, whose lists would take 80 GB.
    Growth("dbscan_wide_eps", lambda rows: _fit_blobs(DBSCAN(3.0), rows, 2), 30_000, 1.1, stock=False),
    Growth("dbscan_brute", lambda rows: _fit_blobs(DBSCAN(8.0), rows, 20), 6_000, 2.0, stock=False),
    Growth("hdbscan", lambda rows: _fit_blobs(HDBSCAN(30, copy=True), rows, 3), 25_000, 1.2, stock=False),
]
