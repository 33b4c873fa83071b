from functools import partial
from typing import Any

from sklearn.decomposition import IncrementalPCA

from benchmarks.datasets import fashion, regression
from benchmarks.workload import Growth, Sweep, fit_of, unsupervised


def _variance(model: Any) -> float:
    return model.explained_variance_.sum()


TITLE = "IncrementalPCA"
WORKLOADS = {
    "incremental_pca_fashion": lambda: unsupervised(
        IncrementalPCA(50), fashion(20_000)[0], _variance, "transform"
    ),
    "incremental_pca_batches": lambda: unsupervised(
        IncrementalPCA(20, batch_size=200), fashion(10_000)[0], _variance
    ),
    "incremental_pca_tall": lambda: unsupervised(IncrementalPCA(10), regression(100_000, 50)[0], _variance),
}

SWEEPS = [
    Sweep("IncrementalPCA", IncrementalPCA, ("fit",)),
    Sweep(
        "IncrementalPCA(2)",
        partial(IncrementalPCA, 2),
        ("fit", "partial_fit", "transform", "inverse_transform"),
    ),
]

GROWTH = [Growth("incremental_pca", fit_of(IncrementalPCA(10), 50), 50_000)]
