from typing import Any

from sklearn.decomposition import PCA

from benchmarks.datasets import fashion, regression
from benchmarks.workload import Growth, Sweep, fit_of, unsupervised


def _variance(model: Any) -> float:
    return model.explained_variance_.sum()


TITLE = "PCA"
WORKLOADS = {
    "pca_fashion": lambda: unsupervised(PCA(50), fashion(60_000)[0], _variance, "transform"),
    "pca_tall": lambda: unsupervised(PCA(10), regression(1_000_000, 50)[0], _variance, "transform"),
    "pca_wide": lambda: unsupervised(PCA(), fashion(2_000)[0], _variance),
    "pca_wide_double": lambda: unsupervised(PCA(), regression(3_000, 1_200)[0], _variance),
    "pca_full": lambda: unsupervised(PCA(svd_solver="full"), regression(200_000, 100)[0], _variance),
}

SWEEPS = [
    Sweep("PCA", PCA, ("fit", "transform", "inverse_transform")),
    Sweep(
        "PCA(2)", lambda: PCA(2, random_state=0), ("fit", "transform", "inverse_transform", "score_samples")
    ),
    Sweep("PCA(full)", lambda: PCA(svd_solver="full"), ("fit",)),
]

GROWTH = [Growth("pca", fit_of(PCA(10), 20), 500_000)]
