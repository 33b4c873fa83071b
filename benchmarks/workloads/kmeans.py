from sklearn.cluster import KMeans
from sklearn.datasets import load_digits

from benchmarks.datasets import fashion, flights, photo
from benchmarks.workload import Growth, Sweep, fit_of, unsupervised

TITLE = "KMeans"
WORKLOADS = {
    "kmeans_photo": lambda: unsupervised(
        KMeans(64, random_state=0), photo(), lambda m: m.inertia_, "predict"
    ),
    "kmeans_restarts": lambda: unsupervised(
        KMeans(10, n_init=30, random_state=0), load_digits().data, lambda m: m.inertia_
    ),
    "kmeans_restarts_narrow": lambda: unsupervised(
        KMeans(5, n_init=50, random_state=0), flights(2_000, True)[0], lambda m: m.inertia_
    ),
    "kmeans_fashion": lambda: unsupervised(
        KMeans(20, random_state=0), fashion(30_000)[0], lambda m: m.inertia_, "predict", "transform"
    ),
}

SWEEPS = [
    Sweep("KMeans", lambda: KMeans(8, random_state=0), ("fit", "predict", "transform", "score")),
    Sweep(
        "KMeans(100)",
        lambda: KMeans(100, random_state=0, max_iter=10),
        ("fit", "predict", "transform"),
        fixed=("classes",),
    ),
]

GROWTH = [Growth("kmeans", fit_of(KMeans(64, max_iter=10, random_state=0), 3), 200_000)]
