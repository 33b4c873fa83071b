from typing import Any

from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.datasets import make_blobs

from benchmarks.datasets import fashion, flights
from benchmarks.workload import Sweep, unsupervised


def cluster_count(model: Any) -> float:
    return model.labels_.max() + 1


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
