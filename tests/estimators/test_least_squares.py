import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, Ridge

from sklearnex_uxl.stock.version import RELEASE
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome
from tests.samples import FORMS, blobs, targets, weights

both_models = pytest.mark.parametrize("kind", [LinearRegression, Ridge])


def assert_as_stock(backend, model, X, y, sample_weight=None, tolerance=1e-8):
    stock = clone(model).fit(X, y, sample_weight)
    expected = stock.predict(X)
    with on(backend):
        assert_same_model(model.fit(X, y, sample_weight), stock, tolerance)
        assert_same(model.predict(X), expected, tolerance)


@both_backends
@both_models
@given(
    rows=st.integers(2, 600),
    columns=st.integers(1, 40),
    outputs=st.sampled_from([None, 1, 3]),
    weighted=st.booleans(),
    intercept=st.booleans(),
    order=st.sampled_from("CF"),
    seed=st.integers(0, 999),
)
def test_any_shape(backend, kind, rows, columns, outputs, weighted, intercept, order, seed):
    X = np.asarray(blobs(rows, columns, seed=seed)[0], order=order)
    sample_weight = weights(rows, seed) if weighted else None
    assert_as_stock(backend, kind(fit_intercept=intercept), X, targets(X, outputs, seed), sample_weight)


@both_backends
@both_models
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e60, 0), (1, 1e6), (np.logspace(-2, 2, 6), 10)])
def test_units_and_offsets(backend, kind, scale, offset):
    X = blobs()[0]
    assert_as_stock(backend, kind(), X * scale + offset, targets(X))


@both_backends
@both_models
def test_float32_far_from_zero_matches_stock_on_doubles(backend, kind):
    X = blobs(5000)[0]
    X, y = (X + 3e4).astype(np.float32), targets(X).astype(np.float32)
    expected = kind().fit(X.astype(float), y).coef_
    with on(backend):
        np.testing.assert_allclose(kind().fit(X, y).coef_, expected, atol=2e-5)


@both_backends
@pytest.mark.parametrize("weighted", [False, True])
def test_rank_deficient_data_gets_the_minimum_norm_answer(backend, weighted):
    X, labels = blobs()
    y = targets(X, 2) + labels[:, None]
    X = np.c_[X, np.eye(3)[labels], X[:, 0] - 2 * X[:, 1], np.full(len(X), 0.7)]
    model = LinearRegression()
    assert_as_stock(backend, model, X, y, weights(len(X), zeros=True) if weighted else None)
    assert model.rank_ == 8


@both_backends
@pytest.mark.parametrize("degree", [6, 12])
def test_ill_conditioned_data(backend, degree):
    X = np.vander(np.linspace(0, 1, 3000), degree + 1)[:, :-1]
    model = LinearRegression(tol=1e-14) if RELEASE >= (1, 9) else LinearRegression()
    assert_as_stock(backend, model, X, targets(X), tolerance=1e-6)


@both_backends
def test_an_alpha_for_each_target(backend):
    X = blobs()[0]
    assert_as_stock(backend, Ridge(np.array([0.0, 50, 3, 50])), X, targets(X, 4))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("alpha", "spoil"),
    [
        (0, lambda X: np.c_[X, np.ones(len(X))]),
        (1e-30, lambda X: X * [1e-10, 1, 1, 1, 1, 1e3]),
        (np.ones(3), lambda X: X),
        (np.inf, lambda X: X),
    ],
)
def test_ridge_warns_and_fails_as_stock_does(alpha, spoil, dtype):
    def kinds():
        error, warned = outcome(lambda: Ridge(alpha).fit(spoil(X).astype(dtype), targets(X)))
        return error, {(category, file) for category, _, file in warned}

    X = blobs()[0]
    expected = kinds()
    with eagerly():
        assert kinds() == expected


@both_models
@pytest.mark.parametrize(
    "y", [None, np.full(300, np.nan), np.full(300, "a"), np.ones((300, 2, 2)), np.ones((300, 0))]
)
@pytest.mark.parametrize("sample_weight", [None, -np.ones(300), np.ones(7), np.zeros(300)])
def test_bad_targets_and_weights_end_as_in_stock(kind, y, sample_weight):
    X = blobs()[0]
    actions = [lambda: kind().fit(X, y), lambda: kind().fit(X, X[:, 0], sample_weight)]
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


@both_backends
@pytest.mark.parametrize("columns", [6, 301])
@pytest.mark.parametrize("fitted", [np.float32, np.float64])
@pytest.mark.parametrize("queried", [np.float32, np.float64, np.int8, np.int64, bool])
def test_predictions_have_stocks_dtype_and_follow_edits(backend, columns, fitted, queried):
    X = blobs(403, columns)[0]
    model, query = Ridge().fit(X.astype(fitted), targets(X, 2)), X.astype(queried)
    model.coef_[:, 0] = 0
    expected = model.predict(query)
    with on(backend):
        assert_same(model.predict(query), expected, 1e-5)
    X[5, 0] = np.nan
    with eagerly(backend), pytest.raises(ValueError, match="contains NaN"):
        model.predict(X)


def test_what_runs_as_stock():
    X = blobs()[0]
    with declined("positive"):
        LinearRegression(positive=True).fit(X, targets(X))
    with declined("lsqr"):
        Ridge(solver="lsqr").fit(X, targets(X))
    with declined("too small to square"):
        LinearRegression().fit(X * 1e-170, targets(X))


@pytest.mark.parametrize("form", ["float64", "float32", "integers", "fortran", "strided", "read_only"])
@pytest.mark.parametrize("fit_intercept", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_without_copy_x_the_input_ends_as_stock_leaves_it(form, fit_intercept, weighted):
    values = blobs()[0]
    y, sample_weight = targets(values), weights(len(values)) if weighted else None
    ours, theirs = FORMS[form](values), FORMS[form](values)
    model = LinearRegression(fit_intercept=fit_intercept, copy_X=False)
    stock = clone(model).fit(theirs, y, sample_weight)
    with on("native"):
        model.fit(ours, y, sample_weight)
    tolerance = 1e-4 if form == "float32" else 1e-9
    assert_same_model(model, stock, tolerance)
    assert_same(ours, theirs, tolerance)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f8", 1e-10), ("f4", 1e-3)])
@pytest.mark.parametrize("spread", [1, 30, 1e3])
def test_many_columns_keep_stocks_singular_values_however_conditioned(dtype, tolerance, spread):
    random = np.random.default_rng(0)
    X = (random.normal(size=(400, 60)) * np.geomspace(1, spread, 60)).astype(dtype)
    y = X @ random.normal(size=60) + random.normal(size=400)
    stock = LinearRegression().fit(X, y)
    with on("native"):
        ours = LinearRegression().fit(X, y)
    assert ours.rank_ == stock.rank_
    np.testing.assert_allclose(ours.singular_, stock.singular_, rtol=tolerance)
    np.testing.assert_allclose(ours.coef_, stock.coef_, atol=10 * tolerance)
