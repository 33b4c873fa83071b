from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from benchmarks.datasets import fashion
from benchmarks.workload import Growth, Sweep, Workload, fit_of, unsupervised


def _documents(rows: int, words: int, length: int) -> Any:
    """Synthetic: counts of words whose frequencies follow Zipf's law."""
    columns = (words ** np.random.default_rng(0).random(rows * length)).astype(np.int32) - 1
    owners = np.repeat(np.arange(rows, dtype=np.int32), length)
    return sparse.csr_array((np.ones(len(columns)), (owners, columns)), (rows, words))


def _reduce(X: Any, count: int) -> Workload:
    model = TruncatedSVD(count, random_state=0)
    return unsupervised(model, X, lambda fitted: fitted.explained_variance_ratio_.sum(), "transform")


TITLE = "TruncatedSVD"
WORKLOADS = {
    "truncated_svd_documents": lambda: _reduce(_documents(15_000, 40_000, 150), 100),
    "truncated_svd_fashion": lambda: _reduce(fashion(60_000)[0], 50),
}

SWEEPS = [
    Sweep(f"TruncatedSVD({count})", partial(TruncatedSVD, count, random_state=0), ("fit", "transform"))
    for count in (2, 20)
]

GROWTH = [Growth("truncated_svd", fit_of(TruncatedSVD(5, random_state=0), 50), 100_000)]
