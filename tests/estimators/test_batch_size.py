"""On float32 map coordinates, where stock's rounding shows, a row's answer does not depend on its batch."""

import numpy as np
import pytest
from sklearn.covariance import EmpiricalCovariance
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge, RidgeClassifier

from sklearnex_uxl import accelerated, profile
from tests.comparison import assert_same

OFFSETS = np.random.default_rng(0).normal(size=(12_000, 2)) * [0.002, 0.001]
PLACES = (OFFSETS + np.array([40.7, -74.0])).astype(np.float32)
HEIGHTS = OFFSETS @ [700, 900]


def in_batches(model, name, X):
    return np.concatenate([getattr(model, name)(part) for part in np.split(X[:500], [1, 3, 100])])


def assert_alike(model, name, X, expected, backends=frozenset({"native"})):
    with accelerated(), profile() as report:
        whole, parts = getattr(model, name)(X), in_batches(model, name, X)
    assert {call.backend for call in report.calls} == backends
    with accelerated():  # with no profile open, a small call has a shorter way to stock
        assert_same(in_batches(model, name, X), parts, 1e-6)
    assert whole.dtype == parts.dtype == getattr(model, name)(X[:1]).dtype
    assert_same([whole.astype(float), parts.astype(float)], [expected, expected[:500]], 1e-5)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(
    "model",
    [PCA(svd_solver="full"), PCA(1, whiten=True, svd_solver="full"), IncrementalPCA(batch_size=12_000)],
)
def test_scores(model, dtype):
    model.fit(PLACES)
    expected = (PLACES.astype(float) - model.mean_) @ model.components_.T
    expected /= np.sqrt(model.explained_variance_) if model.whiten else 1
    assert_alike(model, "transform", PLACES.astype(dtype), expected)


def test_scores_of_a_large_model():
    X = (np.random.default_rng(0).normal(size=(500, 600)) + 5000).astype(np.float32)
    model = PCA(90, iterated_power=0, random_state=0).fit(X)
    assert_alike(model, "transform", X, (X.astype(float) - model.mean_) @ model.components_.T)


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (LinearRegression(), HEIGHTS, "predict"),
        (Ridge(1e-4), np.c_[HEIGHTS, -HEIGHTS], "predict"),
        (Lasso(1e-5), HEIGHTS, "predict"),
        (RidgeClassifier(1e-4), np.digitize(HEIGHTS, [-1, 1]), "decision_function"),
    ],
)
def test_linear_predictions(model, y, method):
    model.fit(PLACES, y)
    assert_alike(model, method, PLACES, PLACES.astype(float) @ model.coef_.T + model.intercept_)


def test_probabilities():
    model = LogisticRegression().fit(OFFSETS, HEIGHTS > 0)
    model.coef_, model.intercept_ = np.float32([[700, 900]]), np.float32([38_110])
    assert_alike(model, "predict_proba", PLACES, model.predict_proba(PLACES.astype(float)))


@pytest.mark.parametrize(
    ("model", "name"), [(PCA(1, svd_solver="full"), "score_samples"), (EmpiricalCovariance(), "mahalanobis")]
)
def test_methods_in_which_stock_centres_first(model, name):
    many = np.tile(PLACES, (9, 1))
    expected = getattr(model.fit(PLACES), name)(many.astype(float))
    assert_alike(model, name, many, expected, {"native", "sklearn"})


def test_a_covariances_score():
    model, few = EmpiricalCovariance().fit(PLACES), PLACES[:100]
    with accelerated(), profile() as report:
        assert_same(model.score(few), model.score(np.tile(few, (5_000, 1))), 1e-5)
    assert [call.backend for call in report.calls] == ["sklearn", "native"]


def test_small_batches_near_zero_stay_with_stock():
    X = (OFFSETS * 500).astype(np.float32)
    pca, ridge = PCA().fit(X), Ridge().fit(X, HEIGHTS + 10)
    with accelerated(), profile() as report:
        in_batches(pca, "transform", X), in_batches(ridge, "predict", X)
    assert {call.backend for call in report.calls} == {"sklearn"}
