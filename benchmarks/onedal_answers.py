"""How far oneDAL's whole algorithms are from stock's answers. Run it with the Python that has daal4py.

Each starts where stock does, on the scaled flights, which are full of ties, or on the flights with dummies.
tests/docs/onedal.md has the results, for the support table.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import daal4py
import numpy as np
from sklearn import cluster, decomposition, ensemble, linear_model, svm
from sklearn.metrics import adjusted_rand_score

from benchmarks.datasets import flights

X, DELAYS = flights(20_000, True)
COUNTS = np.rint(X)
DUMMIES = np.hstack([X, np.eye(3)[np.arange(len(X)) % 3]])


def _gap(ours: Any, stock: Any) -> str:
    return f"{np.abs(np.ravel(ours) - np.ravel(stock)).max() / np.abs(stock).max():.1e}"


def _findings() -> Iterator[tuple[str, str]]:
    stock = cluster.KMeans(20, init=(start := np.unique(COUNTS, axis=0)[::97][:20]), tol=0).fit(COUNTS)
    found = daal4py.kmeans(20, 300, assignFlag=True).compute(COUNTS, start)
    yield "k-means", f"{np.mean(found.assignments[:, 0] != stock.labels_):.1%} of the labels differ"

    single = (X + 10_000).astype(np.float32)
    stock = decomposition.PCA(svd_solver="full").fit(single)
    covariance = daal4py.covariance(fptype="float").compute(single).covariance
    values = daal4py.pca(fptype="float", isCorrelation=True).compute(single, covariance).eigenvalues
    yield "PCA, float32, mean 10,000", f"the variances differ by {_gap(values, stock.explained_variance_)}"

    stock = linear_model.LinearRegression().fit(DUMMIES * np.r_[1e-4, np.ones(DUMMIES.shape[1] - 1)], DELAYS)
    found = daal4py.linear_regression_training().compute(
        DUMMIES * np.r_[1e-4, np.ones(DUMMIES.shape[1] - 1)], DELAYS[:, None]
    )
    yield (
        "linear regression",
        f"the dummies' coefficients differ by {_gap(found.model.Beta[0, -3:], stock.coef_[-3:])}",
    )

    from sklearnex.preview.linear_model import ElasticNet, Lasso

    for theirs, stock in (
        (Lasso(0.01), linear_model.Lasso(0.01)),
        (ElasticNet(0.01), linear_model.ElasticNet(0.01)),
    ):
        gap = _gap(theirs.fit(X, DELAYS).coef_, stock.fit(X, DELAYS).coef_)
        yield (
            type(stock).__name__,
            f"{theirs.n_iter_} steps for {stock.n_iter_}, and the coefficients differ by {gap}",
        )

    grid = np.rint(X[:, :4] * 10) / 10
    stock = cluster.DBSCAN(0.2).fit(grid)
    found = daal4py.dbscan(epsilon=0.2, minObservations=5).compute(grid).assignments[:, 0]
    agreement = adjusted_rand_score(found, stock.labels_)
    yield (
        "DBSCAN",
        f"{found.max() + 1} clusters for {stock.labels_.max() + 1}, with a Rand index of {agreement:.3f}",
    )

    from sklearnex.ensemble import RandomForestRegressor
    from sklearnex.svm import SVC, SVR, NuSVC, NuSVR

    for kind in SVC, NuSVC, SVR, NuSVR:
        y = DELAYS[:4000] if kind in (SVR, NuSVR) else DELAYS[:4000] > 0
        theirs, stock = (each().fit(X[:4000], y) for each in (kind, getattr(svm, kind.__name__)))
        others = len(np.setxor1d(theirs.support_, stock.support_))
        yield (
            kind.__name__,
            f"{others} support vectors differ, and it takes {theirs.n_iter_} steps for {stock.n_iter_}",
        )

    options = {"n_estimators": 1, "bootstrap": False, "random_state": 0}
    trees = RandomForestRegressor(max_bins=len(X), **options), ensemble.RandomForestRegressor(**options)
    ours, theirs = (tree.fit(X[:10_000], DELAYS[:10_000]).predict(X[10_000:]) for tree in trees)
    yield "a tree", f"{np.mean(~np.isclose(ours, theirs)):.0%} of the predictions differ"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name, finding in _findings():
        print(f"| {name} | {finding} |", flush=True)
