"""The calls that are timed: those for which more than one engine gives stock's answer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.cluster import KMeans
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from sklearnex_uxl.operations.contract import Array

WIDTHS = (8, 64, 512)
VALUES = (2**17, 2**19, 2**21, 2**23)
_OTHERS = 256  # the rows that X is compared with


class Case(NamedTuple):
    methods: str  # the one that is timed, and then those that do the same work
    arguments: Callable[[Array, Array], tuple[Any, ...]]  # from X and y, with the estimator first
    options: dict[str, Any] = {}  # noqa: RUF012
    widths: tuple[int, ...] = WIDTHS


@functools.lru_cache(1)
def data(columns: int, dtype: str) -> tuple[Array, Array]:
    """Overlapping clusters, off centre, with a column of counts, and a target."""
    source, rows = np.random.default_rng(0), VALUES[-1] // columns
    X = source.standard_normal((rows, columns), np.dtype(dtype).type)
    X += source.normal(0.5, 4 / columns**0.5, (12, columns)).astype(dtype)[source.integers(12, size=rows)]
    X[:, 0] = source.poisson(2, rows)
    return X, X[:, :4].sum(axis=1) + source.standard_normal(rows, X.dtype.type)


def _fit(model: Any) -> Callable[[Array, Array], tuple[Any, ...]]:
    return lambda X, y: (model, X, y)


def _query(model: Any) -> Callable[[Array, Array], tuple[Any, ...]]:
    return lambda X, y: (model.fit(X[:_OTHERS], y[:_OTHERS]), X)


CASES = (
    Case("LinearRegression.fit", _fit(LinearRegression())),
    Case("Ridge.fit RidgeClassifier.fit", _fit(Ridge())),
    Case("Lasso.fit ElasticNet.fit", _fit(Lasso(0.05))),
    Case(
        "LinearRegression.predict Ridge.predict Lasso.predict ElasticNet.predict", _query(LinearRegression())
    ),
    Case("LogisticRegression.fit", lambda X, y: (LogisticRegression(max_iter=15), X, y > y.mean())),
    Case("PCA.fit PCA.fit_transform", _fit(PCA(4, svd_solver="covariance_eigh"))),
    Case("PCA.transform", _query(PCA(4))),
    Case(
        "EmpiricalCovariance.fit ShrunkCovariance.fit OAS.fit",
        _fit(EmpiricalCovariance(store_precision=False)),
    ),
    Case("StandardScaler.fit StandardScaler.partial_fit", _fit(StandardScaler())),
    Case("KMeans.fit KMeans.fit_transform", _fit(KMeans(16, max_iter=15, random_state=0))),
    Case("KMeans.predict", _query(KMeans(16, random_state=0))),
    Case(
        "GaussianMixture.fit GaussianMixture.fit_predict",
        _fit(GaussianMixture(4, max_iter=3, init_params="random_from_data", reg_covar=1, random_state=0)),
        widths=WIDTHS[:2],
    ),
    Case(
        "NearestNeighbors.kneighbors KNeighborsClassifier.kneighbors KNeighborsRegressor.kneighbors "
        "KNeighborsClassifier.predict KNeighborsClassifier.predict_proba KNeighborsRegressor.predict",
        lambda X, y: (NearestNeighbors(algorithm="brute").fit(X), X[: 2 * _OTHERS] + 0.1),
        widths=WIDTHS[1:],
    ),
    Case("SVR.predict NuSVR.predict", _query(SVR())),
    *(
        Case(pairwise_distances.__name__, lambda X, y: (X, X[:_OTHERS] + 0.1), {"metric": metric}, WIDTHS[1:])
        for metric in ("euclidean", "cosine", "correlation")
    ),
)
