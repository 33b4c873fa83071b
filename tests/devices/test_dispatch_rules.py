"""With dispatch on, stock holds fitted scalars as arrays with no axes, and keeps float32 in more places."""

import numpy as np
import pytest
from sklearn import config_context
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import laplacian_kernel, manhattan_distances
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl.stock.version import RELEASE
from tests.comparison import assert_same, eagerly
from tests.devices.places import every_place
from tests.samples import blobs, targets

X = blobs()[0]
Y = targets(X)


def taken(report):
    return report.calls and all(call.reason is None for call in report.calls)


@every_place
def test_a_fitted_scalar_lives_with_the_arrays(place):
    with eagerly(array_api_dispatch=True) as report:
        ridge, pca = Ridge().fit(place.array(X), place.array(Y)), PCA(2).fit(place.array(X))
        precision, score = pca.get_precision(), pca.score(place.array(X))
    assert taken(report)
    assert_same(place.numpy(ridge.intercept_)[()], Ridge().fit(X, Y).intercept_)
    assert_same(place.numpy(precision), PCA(2).fit(X).get_precision())
    assert score == pytest.approx(PCA(2).fit(X).score(X))


@every_place
def test_a_model_that_stock_fitted_there_is_accelerated(place):
    with config_context(array_api_dispatch=True):
        model = Ridge(solver="svd").fit(place.array(X), place.array(Y))
    with eagerly(array_api_dispatch=True) as report:
        predicted = model.predict(place.array(X))
    assert taken(report)
    assert_same(place.numpy(predicted), Ridge().fit(X, Y).predict(X))


@every_place
def test_a_fit_in_batches_reads_its_scalars_back(place):
    with eagerly(array_api_dispatch=True) as report:
        model = StandardScaler().partial_fit(place.array(X[:100])).partial_fit(place.array(X[100:]))
    assert taken(report)
    assert_same(place.numpy(model.var_), X.var(axis=0))


@every_place
@pytest.mark.skipif(RELEASE < (1, 8), reason="stock computes these on other libraries' arrays since 1.8")
@pytest.mark.parametrize("function", [manhattan_distances, laplacian_kernel])
def test_manhattan_distances_have_stocks_dtype(place, function):
    single = place.array(X.astype(np.float32))
    with config_context(array_api_dispatch=True):
        expected = place.numpy(function(single))
    with eagerly(array_api_dispatch=True) as report:
        assert_same(place.numpy(function(single)), expected, 1e-5)
    assert taken(report)
