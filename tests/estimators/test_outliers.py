"""OneClassSVM, MinCovDet and EllipticEnvelope."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.covariance import EllipticEnvelope, MinCovDet
from sklearn.svm import OneClassSVM

from tests import samples
from tests.comparison import assert_as_stock, assert_same
from tests.points import TIED, any_rows
from tests.tables import assert_exactly_stock, seeds


@given(
    kind=st.sampled_from([*TIED, "normal"]),
    kernel=st.sampled_from(["rbf", "rbf", "linear", "poly", "sigmoid"]),
    nu=st.sampled_from([0.01, 0.1, 0.5, 0.99]),
    is_sparse=st.booleans(),
    seed=seeds,
)
def test_the_one_class_svm_takes_libsvms_steps(kind, kernel, nu, is_sparse, seed):
    X, weights = any_rows(kind, 200, seed), samples.weights(200, seed, zeros=True) if seed % 2 else None
    X = csr_matrix(X) if is_sparse else X

    def action():
        model = OneClassSVM(kernel=kernel, nu=nu, shrinking=seed % 3 > 0).fit(X, sample_weight=weights)
        if is_sparse:
            model._n_support[:] = 0  # stock leaves it unset
        return model, model.predict(X), model.score_samples(X)

    assert_as_stock(action, 1e-7)


def contaminated(kind, rows, seed):
    X = any_rows(kind, rows, seed)[:, :4] + 0.0
    X[::9] += 8
    X[::50, 1] = -999
    return X


@settings(max_examples=12)
@given(
    kind=st.sampled_from(["normal", "resampled", "uneven", "counts", "tenths"]),
    dtype=st.sampled_from([np.float64, np.float32]),
    share=st.sampled_from([None, 0.8]),
    seed=seeds,
)
def test_the_support_is_stocks(kind, dtype, share, seed):
    X = contaminated(kind, 150, seed).astype(dtype)

    def action():
        random = np.random.RandomState(seed)
        return MinCovDet(support_fraction=share, random_state=random).fit(X), random.random()

    assert_as_stock(action, 1e-9 if dtype == np.float64 else 1e-5)


@pytest.mark.parametrize(("kind", "rows"), [("resampled", 700), ("normal", 1600)])
def test_the_stages_for_many_rows(kind, rows):
    X = contaminated(kind, rows, 0)
    assert_as_stock(lambda: (model := EllipticEnvelope(random_state=0).fit(X), model.predict(X)))


@pytest.mark.parametrize(
    "X", [any_rows("dummies", 90), any_rows("half_zeros", 90)[:, :3], np.ones((40, 2)), any_rows("normal", 4)]
)
def test_singular_supports_get_stocks_answer_and_warnings(X):
    assert_exactly_stock(lambda: MinCovDet(random_state=0).fit(X), assert_same)


def test_nu_of_one_gets_stocks_error():
    assert not assert_exactly_stock(lambda: OneClassSVM(nu=1).fit(any_rows("normal", 30)))
