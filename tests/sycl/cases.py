"""The estimators that run on a SYCL device, and stock's answers for them."""

from typing import NamedTuple

import numpy as np
from sklearn import covariance, neighbors
from sklearn.base import BaseEstimator, clone
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.svm import SVC

from tests.samples import blobs, targets

COLUMNS = 7
X, LABELS = blobs(400, COLUMNS, spread=1.0)
# On a grid that float32 holds exactly, also far from zero.
X = np.round(X * 256) / 256


class Case(NamedTuple):
    name: str
    template: BaseEstimator
    y: np.ndarray | None
    methods: tuple[str, ...]
    kernel: str  # a part of the name of a GPU kernel that it must launch
    tolerance: float = 1e-9
    differs: tuple[str, ...] = ()

    def model(self):
        return clone(self.template)

    def answers(self, model, X):
        return [getattr(model, method)(X) for method in self.methods]


def _covariance(subject):
    return Case(subject.__name__, subject(), None, ("mahalanobis", "score"), "covariance")


_SCORES = ("decision_function", "predict")
_CONVERGED = {"tolerance": 1e-4, "differs": ("n_iter_", "_num_iter")}
_BRUTE = {"algorithm": "brute"}

CASES = [
    Case("KMeans", KMeans(3, random_state=0), None, ("predict", "score"), "kmeans"),
    Case("PCA", PCA(3), None, ("transform", "score_samples"), "covariance"),
    Case("PCA-full", PCA(3, svd_solver="full", whiten=True), None, ("transform",), "covariance"),
    *map(
        _covariance,
        (covariance.EmpiricalCovariance, covariance.ShrunkCovariance, covariance.LedoitWolf, covariance.OAS),
    ),
    Case("LinearRegression", LinearRegression(), targets(X), ("predict",), "covariance"),
    Case("Ridge", Ridge(), targets(X, 2), ("predict",), "covariance"),
    Case(
        "Logistic-binary", LogisticRegression(), LABELS > 0, (*_SCORES, "predict_proba"), "objective_function"
    ),
    Case("Logistic-multinomial", LogisticRegression(), LABELS, (*_SCORES, "predict_proba"), "branch"),
    Case(
        "Logistic-newton", LogisticRegression(solver="newton-cg"), LABELS > 0, _SCORES, "objective_function"
    ),
    Case("DBSCAN", DBSCAN(2.6), None, (), "dbscan"),
    Case("DBSCAN-brute", DBSCAN(2.6, **_BRUTE), None, (), "dbscan"),
    Case("NearestNeighbors", neighbors.NearestNeighbors(**_BRUTE), None, ("kneighbors",), "select"),
    Case(
        "KNeighborsClassifier",
        neighbors.KNeighborsClassifier(**_BRUTE),
        LABELS,
        ("predict", "predict_proba"),
        "select",
    ),
    Case("KNeighborsRegressor", neighbors.KNeighborsRegressor(**_BRUTE), targets(X), ("predict",), "select"),
    Case("SVC", SVC(tol=1e-7, break_ties=True), LABELS, _SCORES, "solve_smo", **_CONVERGED),
    Case(
        "SVC-linear", SVC(kernel="linear", C=0.05, tol=1e-7), LABELS > 0, _SCORES, "solve_smo", **_CONVERGED
    ),
]
