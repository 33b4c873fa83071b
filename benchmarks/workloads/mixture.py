from functools import partial
from typing import Any

from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture

from benchmarks.datasets import fashion, flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of, unsupervised

_KINDS = ("full", "tied", "diag", "spherical")


def _bound(model: Any) -> float:
    return model.lower_bound_


def _flights(kind: str) -> Workload:
    model = GaussianMixture(8, covariance_type=kind, random_state=0)
    return unsupervised(model, flights(100_000, True)[0], _bound, "predict", "predict_proba", "score_samples")


def _fashion() -> Workload:
    X = PCA(50, random_state=0).fit_transform(fashion(10_000, float)[0])
    return unsupervised(GaussianMixture(10, random_state=0), X, _bound, "predict")


TITLE = "Gaussian mixtures"
WORKLOADS = {
    "mixture_flights": partial(_flights, "full"),
    **{f"mixture_{kind}": partial(_flights, kind) for kind in _KINDS[1:]},
    "mixture_fashion": _fashion,
}

SWEEPS = [
    Sweep(
        f"GaussianMixture({kind})",
        partial(GaussianMixture, 3, covariance_type=kind, max_iter=5, random_state=0),
        ("fit", "predict", "predict_proba"),
    )
    for kind in _KINDS
]

GROWTH = [Growth("mixture", fit_of(GaussianMixture(8, max_iter=3, random_state=0), 8), 100_000)]
