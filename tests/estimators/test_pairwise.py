from functools import partial

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.spatial.distance import cdist
from sklearn.metrics import (
    pairwise,
    pairwise_distances,
    pairwise_distances_argmin,
    pairwise_distances_argmin_min,
    pairwise_kernels,
)
from threadpoolctl import threadpool_limits

from sklearnex_uxl import accelerated, profile
from tests import samples
from tests.comparison import assert_same, both_backends, declined, eagerly, on, outcome
from tests.estimators.test_every_estimator import SPOILERS

BY_PRODUCT = {
    "euclidean": pairwise.euclidean_distances,
    "squared": partial(pairwise_distances, metric="l2", squared=True),
    "cosine": pairwise.cosine_distances,
    "similarity": pairwise.cosine_similarity,
    "correlation": partial(pairwise_distances, metric="correlation"),
    "linear": pairwise.linear_kernel,
    "polynomial": pairwise.polynomial_kernel,
    "quartic": partial(pairwise_kernels, metric="poly", degree=4.0, gamma=0.1, coef0=-2),
    "sigmoid": partial(pairwise.sigmoid_kernel, gamma=0.01, coef0=0),
    "rbf": pairwise.rbf_kernel,
    "filtered": partial(pairwise_kernels, metric="rbf", filter_params=True, gamma=0.03, degree=2),
}
BY_DIFFERENCES = {
    "manhattan": pairwise.manhattan_distances,
    "laplacian": pairwise.laplacian_kernel,
    "largest": partial(pairwise_distances, metric="minkowski", p=np.inf),
    **{
        name: partial(pairwise_distances, metric=name)
        for name in ("l1", "sqeuclidean", "chebyshev", "minkowski")
    },
}
FUNCTIONS = BY_PRODUCT | BY_DIFFERENCES
every_case = pytest.mark.parametrize(
    ("name", "backend"),
    [*((name, "native") for name in FUNCTIONS), *((name, "onedal") for name in BY_PRODUCT)],
)
dtypes = st.sampled_from([np.float32, np.float64])
row_counts = st.integers(1, 20) | st.integers(100, 300)


def pair(rows=70, others=45, columns=20, dtype=np.float64):
    values = np.random.default_rng(rows).normal(size=(rows + others, columns)).astype(dtype)
    return values[:rows], values[rows:]


def assert_as_stock(function, X, Y, backend="native", tolerance=1e-11):
    expected = function(X, Y)
    with on(backend) as report:
        assert_same(function(X, Y), expected, tolerance)
    assert len(report.calls) == 1


@every_case
@given(rows=row_counts, others=row_counts | st.just(0), columns=st.integers(3, 70), dtype=dtypes)
def test_any_shape_gives_stocks_matrix(name, backend, rows, others, columns, dtype):
    X, Y = pair(rows + (not others), others, columns, dtype)
    assert_as_stock(
        FUNCTIONS[name], X, Y if others else None, backend, 1e-11 if dtype == np.float64 else 2e-5
    )


@both_backends
@pytest.mark.parametrize("form", samples.FORMS)
def test_any_form_of_input_is_taken_and_stays_unchanged(form, backend):
    X, Y = map(samples.FORMS[form], pair())
    for name in "euclidean", "cosine", "correlation", "linear":
        for others in Y, None, pair()[1]:
            assert_as_stock(FUNCTIONS[name], X, others, backend, 1e-5 if form == "float32" else 1e-11)
    assert_as_stock(pairwise_distances_argmin_min, X, Y, tolerance=1e-6)
    np.testing.assert_array_equal(np.asarray(X), np.asarray(samples.FORMS[form](pair()[0])))


@every_case
@pytest.mark.parametrize("columns", [5, 40])
def test_a_matrix_against_itself_is_exactly_symmetric(name, backend, columns):
    X = pair(1100 if backend == "onedal" else 150, columns=columns)[0] + 3
    with on(backend):
        result = FUNCTIONS[name](X)
    np.testing.assert_array_equal(result, result.T)
    stock_diagonal = FUNCTIONS[name](X[:3]).diagonal()
    if stock_diagonal.tolist() in ([0] * 3, [1] * 3) and name != "similarity":
        assert set(result.diagonal()) == set(stock_diagonal)


@pytest.mark.parametrize("name", ["euclidean", "cosine", "correlation", "l1"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_several_jobs_give_stocks_dtype(name, dtype):
    assert_as_stock(partial(pairwise_distances, metric=name, n_jobs=2), *pair(dtype=dtype), tolerance=1e-5)


@both_backends
@given(
    columns=st.integers(1, 40), offset=st.sampled_from([0, -1e4, 1e9]), scale=st.sampled_from([1e-6, 1, 1e6])
)
def test_an_offset_costs_no_accuracy(backend, columns, offset, scale):
    X, Y = ((part + offset) * scale for part in pair(columns=columns))
    with on(backend):
        assert_same(pairwise_distances(X, Y), cdist(X, Y), 1e-9)


def test_far_rows_do_not_spoil_the_near_ones():
    X = pair(100)[0]
    X[30:] += 1e9
    with on("native"):
        assert_same(pairwise_distances(X)[:30, :30], cdist(X[:30], X[:30]), 1e-12)


@pytest.mark.parametrize("columns", [4, 50])
def test_whole_numbers_and_duplicates_are_exact(columns):
    whole, X = np.random.default_rng(0).integers(1000, 1003, (200, columns)), pair(columns=columns)[0]
    with on("native"):
        np.testing.assert_array_equal(pairwise_distances(whole), cdist(whole, whole))
        assert not pairwise_distances(X, X.copy()).diagonal().any()


@pytest.mark.parametrize("name", ["cosine", "similarity", "correlation"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_zero_tiny_and_constant_rows(name, dtype):
    X, Y = pair(dtype=dtype)
    X[:3] = [[0], [0.1], [7]]
    X[3] *= 1e-17
    for others in Y, None:
        assert_as_stock(FUNCTIONS[name], X, others, tolerance=1e-5)


@pytest.mark.parametrize("form", ["float64", "pandas"])
def test_a_zero_rows_distance_to_itself_is_stocks(form):
    X = samples.FORMS[form](pair()[0] * np.arange(70)[:, None])
    assert_as_stock(pairwise.cosine_distances, X, X)
    for metric, n_jobs in ("cosine", 1), ("cosine", 2), ("correlation", 1), ("correlation", 2):
        assert_as_stock(partial(pairwise_distances, metric=metric, n_jobs=n_jobs), X, X)


def test_a_matrix_larger_than_one_slab():
    X = pair(1100, 0, 4000)[0]
    assert_as_stock(pairwise.euclidean_distances, X, None)
    assert_as_stock(pairwise_distances_argmin, X[-40:], X)


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cosine", "manhattan", "chebyshev", "minkowski"]
)
@given(rows=row_counts, others=row_counts, columns=st.integers(2, 40), dtype=dtypes, axis=st.integers(0, 1))
def test_argmin(metric, rows, others, columns, dtype, axis):
    X, Y = pair(rows, others, columns, dtype)

    def closest(X, Y):
        indices, values = pairwise_distances_argmin_min(X, Y, metric=metric, axis=axis)
        # A cosine distance has the rounding of a number near one, however small it is.
        return indices, values + (metric == "cosine")

    assert_as_stock(closest, X, Y, tolerance=1e-9 if dtype == np.float64 else 1e-6)
    assert_as_stock(partial(pairwise_distances_argmin, metric=metric, axis=axis), X, Y)


@pytest.mark.parametrize(("metric", "options"), [("euclidean", {"squared": True}), ("minkowski", {"p": 1})])
def test_argmin_with_options(metric, options):
    assert_as_stock(partial(pairwise_distances_argmin_min, metric=metric, metric_kwargs=options), *pair())


@given(rows=row_counts, columns=st.integers(1, 30), threads=st.integers(1, 2))
@example(rows=5, columns=3, threads=2)
def test_the_first_of_equally_near_rows_wins(rows, columns, threads):
    X, Y = np.split(np.random.default_rng(rows).integers(3, size=(rows + 2000, columns)), [rows])
    with threadpool_limits(threads), on("native"):
        np.testing.assert_array_equal(pairwise_distances_argmin(X, Y), cdist(X, Y).argmin(axis=1))


@both_backends
@pytest.mark.parametrize("spoiler", [*SPOILERS, "huge"])
def test_bad_input_gets_stocks_error_and_warnings(spoiler, backend):
    X, Y = pair()
    bad = X * 1e200 if spoiler == "huge" else SPOILERS[spoiler](X)
    functions = [*FUNCTIONS.values(), pairwise_distances_argmin]
    actions = [partial(function, *data) for function in functions for data in ((bad, Y), (Y, bad))]
    expected = [outcome(action) for action in actions]
    with eagerly(backend):
        assert [outcome(action) for action in actions] == expected


@pytest.mark.parametrize(
    "function",
    [
        partial(pairwise_distances, metric="hamming"),
        partial(pairwise_distances, metric=lambda x, y: x[0] - y[0]),
        partial(pairwise_distances, metric="minkowski", p=3),
        partial(pairwise_distances, metric="sqeuclidean", w=np.arange(20)),
        partial(pairwise_distances, unknown=1),
        partial(pairwise_distances, n_jobs=0),
        partial(pairwise_kernels, metric="rbf", gamma=-0.01),
        partial(pairwise.polynomial_kernel, degree=1.5),
        partial(pairwise.polynomial_kernel, degree=64, gamma=1e6),
        partial(pairwise.euclidean_distances, X_norm_squared=np.ones(70)),
        partial(pairwise_distances_argmin, metric="correlation"),
        lambda X, Y: pairwise.rbf_kernel(X, csr_matrix(Y)),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_rest_is_stock(function):
    expected = outcome(lambda: function(*pair()))
    with declined(""):
        assert outcome(lambda: function(*pair())) == expected


def test_by_default_only_what_gains_is_taken():
    X, Y = pair(1000, 1000)
    with accelerated(), profile() as report:
        pairwise_distances(X)
        pairwise_distances(X[:20])
        pairwise.linear_kernel(X, Y)
    assert [call.backend for call in report.calls] == ["native", "sklearn", "sklearn"]
