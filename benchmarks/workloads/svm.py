from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from benchmarks.datasets import fashion, flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of, supervised


def _word_counts() -> tuple[Any, np.ndarray]:
    X = sparse.random_array((5_000, 10_000), density=0.005, format="csr", rng=np.random.default_rng(0))
    return X, (X @ np.random.default_rng(1).normal(size=10_000) > 0).astype(int)


def _probabilities() -> Workload:
    (X, y), model = fashion(5_000), SVC(probability=True, random_state=0)
    steps = {
        "fit": lambda: model.fit(X[:3_000], y[:3_000]),
        "predict_proba": lambda: model.predict_proba(X[3_000:]),
    }
    return Workload(steps, lambda shares: shares.max(axis=1).mean())


TITLE = "Support vector machines"
WORKLOADS = {
    "svc_fashion": lambda: supervised(SVC(), *fashion(10_000), 2_000),
    "svc_probability": _probabilities,
    "svr_flights": lambda: supervised(SVR(C=10), *flights(25_000, scaled=True), 5_000),
    "svr_wide": lambda: supervised(SVR(), *fashion(5_000), 1_000),
    "svc_linear": lambda: supervised(SVC(kernel="linear", C=0.1), *fashion(7_000), 1_000),
    "nusvc_fashion": lambda: supervised(NuSVC(nu=0.2), *fashion(5_000), 1_000),
    "nusvr_flights": lambda: supervised(NuSVR(C=10), *flights(12_000, scaled=True), 2_000),
    "svm_sparse": lambda: supervised(SVC(), *_word_counts(), 1_000),
}

SWEEPS = [
    Sweep("SVC", SVC, ("fit", "predict")),
    Sweep("SVC(probability)", lambda: SVC(probability=True), ("fit", "predict_proba")),
    Sweep("SVC(linear)", lambda: SVC(kernel="linear", C=0.1), ("fit", "predict")),
    Sweep("SVR", SVR, ("fit", "predict")),
    Sweep("NuSVC", NuSVC, ("fit",)),
    Sweep("NuSVR", NuSVR, ("fit",)),
]

GROWTH = [Growth("svc", fit_of(SVC(), 20), 3_000, 2.0), Growth("svr", fit_of(SVR(), 8), 2_000, 2.0)]
