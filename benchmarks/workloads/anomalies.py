"""Outlier detectors, density estimates, and searches on the sphere."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.mixture import BayesianGaussianMixture
from sklearn.neighbors import KernelDensity, NearestNeighbors
from sklearn.svm import OneClassSVM

from benchmarks.datasets import embeddings, flights, places
from benchmarks.workload import Growth, Sweep, Workload, fit_of

_KILOMETRE = 1 / 6371
_DATA: dict[str, Callable[[int], Any]] = {
    "flights": lambda rows: flights(rows, True)[0],
    "embeddings": lambda rows: embeddings(rows, 50)[0].astype(float),
    "places": places,
    # Without the time of departure, which with its delay puts half the rows in a plane.
    "schedules": lambda rows: np.delete(flights(rows, True)[0], 2, axis=1),
}


def _scoring(model: Any, data: str, rows: int, queries: int) -> Workload:
    X = _DATA[data](rows + queries)
    steps = {"fit": lambda: model.fit(X[:rows]), "score_samples": lambda: model.score_samples(X[rows:])}
    return Workload(steps, np.median)


def _density(data: str, rows: int, *, weighted: bool = False, **options: Any) -> Workload:
    X = _DATA[data](rows + 2_000)
    model = KernelDensity(**options).fit(
        X[:rows], sample_weight=1.0 + np.arange(rows) % 5 if weighted else None
    )
    return Workload(
        {"score_samples": lambda: model.score_samples(X[-200 if weighted else rows :])}, np.median
    )


def _on_sphere(model: Any, rows: int, *methods: str) -> Workload:
    X = places(rows)
    steps = {method: partial(getattr(model, method), X) for method in ("fit", *methods)}
    return Workload(steps, lambda last: sum(map(len, last[1])) if methods else model.labels_.max())


_MIXTURE = partial(BayesianGaussianMixture, n_components=10, max_iter=30, random_state=0)

TITLE = "Outliers and densities"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{name}_{data}": partial(_scoring, model, data, rows, 20_000)
        for name, model, rows in (
            ("one_class_svm", OneClassSVM(nu=0.1), 20_000),
            ("elliptic_envelope", EllipticEnvelope(random_state=0), 10_000),
            ("bayesian_mixture", _MIXTURE(), 30_000),
            ("bayesian_mixture_diag", _MIXTURE(covariance_type="diag"), 30_000),
        )
        for data in ("flights", "embeddings")
    },
    **{
        f"density_{kernel}_flights": partial(_density, "flights", 10_000, kernel=kernel)
        for kernel in ("gaussian", "exponential", "tophat", "epanechnikov", "linear")
    },
    "elliptic_envelope_schedules": partial(
        _scoring, EllipticEnvelope(random_state=0), "schedules", 10_000, 20_000
    ),
    "density_cosine_places": partial(_density, "places", 50_000, kernel="cosine", bandwidth=0.003),
    "density_weighted_flights": partial(_density, "flights", 10_000, weighted=True),
    "density_tolerant_flights": partial(_density, "flights", 10_000, rtol=1e-3),
    "density_gaussian_embeddings": partial(_density, "embeddings", 10_000),
    "haversine_density": partial(_density, "places", 10_000, metric="haversine", bandwidth=20 * _KILOMETRE),
    "haversine_dbscan": partial(_on_sphere, DBSCAN(_KILOMETRE, metric="haversine"), 100_000),
    "haversine_hdbscan": partial(_on_sphere, HDBSCAN(15, metric="haversine", copy=True), 10_000),
    "haversine_neighbours": partial(
        _on_sphere,
        NearestNeighbors(radius=_KILOMETRE, metric="haversine"),
        100_000,
        "kneighbors",
        "radius_neighbors",
    ),
}

SWEEPS = [
    Sweep("OneClassSVM", OneClassSVM, ("fit", "predict")),
    Sweep("KernelDensity", KernelDensity, ("score_samples",)),
    Sweep("KernelDensity(tophat)", partial(KernelDensity, kernel="tophat"), ("score_samples",)),
    *(
        Sweep(each.__name__, partial(each, random_state=0), ("fit",))
        for each in (MinCovDet, EllipticEnvelope)
    ),
    Sweep("BayesianGaussianMixture", partial(_MIXTURE, n_components=3, max_iter=10), ("fit", "predict")),
]

GROWTH = [
    Growth("one_class_svm", fit_of(OneClassSVM(nu=0.05), 8), 8_000, 2.1, stock=False),
    Growth("min_cov_det", fit_of(MinCovDet(random_state=0), 8), 20_000, stock=False),
    Growth("bayesian_mixture", fit_of(_MIXTURE(max_iter=5), 8), 50_000),
    Growth("density", lambda rows: _density("flights", rows).steps["score_samples"], 20_000, stock=False),
    Growth(
        "haversine",
        lambda rows: partial(HDBSCAN(15, metric="haversine", copy=True).fit, places(rows)),
        20_000,
        1.3,
        stock=False,
    ),
]
