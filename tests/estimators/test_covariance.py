import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.covariance import OAS, EllipticEnvelope, EmpiricalCovariance, LedoitWolf, ShrunkCovariance

from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, on

SUBJECTS = [EmpiricalCovariance, ShrunkCovariance, LedoitWolf, OAS]
every_subject = pytest.mark.parametrize("subject", SUBJECTS)


def assert_as_stock(model, X, tolerance=1e-9, backend="native"):
    stock, query = clone(model).fit(X), X[::2]
    expected = stock.score(query), stock.mahalanobis(query)
    with on(backend):
        ours = clone(model).fit(X)
        assert_same_model(ours, stock, tolerance)
        assert_same((ours.score(query), ours.mahalanobis(query)), expected, tolerance)


@every_subject
@both_backends
@given(
    columns=st.sampled_from([1, 2, 9, 33]),
    extra=st.integers(0, 400),
    dtype=st.sampled_from([np.float64, np.float32]),
    scale=st.sampled_from([1e-4, 1, 1e4]),
    centred=st.booleans(),
    stored=st.booleans(),
)
def test_any_shape_dtype_and_scale(subject, backend, columns, extra, dtype, scale, centred, stored):
    X = (samples.blobs(10 * columns + extra, columns, seed=extra, spread=1)[0] * scale).astype(dtype)
    model = subject(assume_centered=centred, store_precision=stored)
    assert_as_stock(model, X, 1e-9 if dtype == np.float64 else 2e-4, backend)


@pytest.mark.parametrize("subject", SUBJECTS[1:])
def test_more_columns_than_rows(subject):
    assert_as_stock(subject(), samples.blobs(20, 50)[0])


@pytest.mark.parametrize("subject", [LedoitWolf, OAS])
def test_round_data_is_shrunk_all_the_way(subject):
    X = np.random.default_rng(1).normal(size=(200, 4))
    X = np.linalg.qr(X - X.mean(axis=0))[0] * [1, 1, 1, 1.01] + 1
    assert subject().fit(X).shrinkage_ == 1
    assert_as_stock(subject(), X)


@pytest.mark.parametrize("flaw", ["constant", "one_hot", "wide", "scales"])
def test_a_singular_covariance_gets_stocks_pseudo_inverse(flaw):
    X, labels = samples.blobs(20 if flaw == "wide" else 300, 30)
    if flaw == "constant":
        X[:, 3] = 7
    elif flaw == "one_hot":
        X[:, :3] = np.eye(3)[labels]
    elif flaw == "scales":
        X[:, 0] *= 1e-10
    stock = EmpiricalCovariance().fit(X)
    expected = stock.mahalanobis(X)
    with on("native"):
        ours = EmpiricalCovariance().fit(X)
        assert_same((ours, ours.mahalanobis(X)), (stock, expected))


def test_distances_under_a_float32_precision_of_dummies():
    random = np.random.default_rng(0)
    X = np.hstack([np.eye(count, dtype=np.float32)[random.integers(count, size=900)] for count in (6, 9, 12)])
    model = EmpiricalCovariance(assume_centered=True).fit(X)
    expected = model.mahalanobis(X)
    with on("native"):
        assert_same(model.mahalanobis(X), expected, 1e-5)


def test_a_rank_that_hangs_on_rounding_is_left_to_stock():
    X = samples.blobs(columns=2, classes=1)[0]
    X[:, 1] = X[:, 0] + 6e-8 * X[:, 1]
    with declined("depends on rounding"):
        EmpiricalCovariance().fit(X)


@every_subject
def test_float32_far_from_zero_gives_the_covariance_of_centred_data(subject):
    X = (samples.blobs(20_000)[0] + 5000).astype(np.float32)
    with on("native"):
        ours = subject().fit(X)
    assert_same(ours.covariance_.astype(float), subject().fit(X.astype(float) - 5000).covariance_, 1e-6)


@pytest.mark.skipif(RELEASE >= (1, 10), reason="since 1.10 stock makes floats of them")
def test_narrow_integers_that_stock_multiplies_as_such_are_left_to_it():
    X = np.abs(samples.blobs()[0] * 10).astype(np.uint8)
    assert_as_stock(EmpiricalCovariance(), X)
    with declined("integer type"):
        EmpiricalCovariance(assume_centered=True).fit(X)


def test_an_indefinite_precision_is_left_to_stock():
    X = samples.blobs()[0]
    model = EmpiricalCovariance().fit(X)
    model.precision_[0, 0] = -1
    with declined("negative eigenvalue"):
        model.mahalanobis(X)


def test_a_robust_relative_gets_the_distances_too():
    X = samples.blobs(100, 3, classes=1)[0]
    stock = EllipticEnvelope(random_state=0).fit(X)
    expected = stock.decision_function(X)
    with on("native") as report:
        ours = EllipticEnvelope(random_state=0).fit(X)
        assert_same((ours, ours.decision_function(X)), (stock, expected))
    assert {call.method for call in report.calls} == {"fit", "mahalanobis"}
