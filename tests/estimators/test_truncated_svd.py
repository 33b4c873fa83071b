import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import TruncatedSVD

from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome


def counts(rows, columns, seed=0):
    """Word counts, with an empty row and an empty column."""
    X = np.random.default_rng(seed).poisson(3 / np.arange(1, columns + 1) ** 0.7, (rows, columns))
    X[1], X[:, 2] = 0, 0
    return X


def assert_as_stock(model, X, tolerance=1e-8, backend="native"):
    ours, stock = clone(model), clone(model)
    # An older SciPy cannot slice a COO matrix.
    few = X.tocsr()[:5].tocoo() if getattr(X, "format", None) == "coo" else X[:5]
    expected = stock.fit_transform(X), stock.transform(few)
    with on(backend):
        assert_same((ours.fit_transform(X), ours.transform(few)), expected, tolerance)
    assert_same_model(ours, stock, tolerance)


@both_backends
@given(
    columns=st.sampled_from([2, 7, 30, 60]),
    count=st.integers(1, 8),
    steps=st.sampled_from([0, 1, 5]),
    dtype=st.sampled_from([np.float64, np.float32]),
    offset=st.sampled_from([0, 3]),
    scale=st.sampled_from([1e-3, 1, 1e3]),
)
def test_dense_data_gives_stocks_sketch(backend, columns, count, steps, dtype, offset, scale):
    X = ((samples.blobs(200, columns)[0] + offset) * scale).astype(dtype)
    model = TruncatedSVD(
        min(count, columns), n_iter=steps, power_iteration_normalizer="LU", random_state=count
    )
    assert_as_stock(model, X, 1e-8 if dtype == np.float64 else 1e-3, backend)


@given(
    shape=st.sampled_from([(300, 60), (60, 300), (100, 100), (3000, 200)]),
    count=st.sampled_from([1, 2, 6, 8, 23]),
    steps=st.sampled_from([0, 1, 5]),
    dtype=st.sampled_from([np.float64, np.float32, np.int64]),
    form=st.sampled_from([sparse.csr_array, sparse.csc_array, sparse.coo_array, sparse.csr_matrix]),
    index=st.sampled_from([np.int32, np.int64]),
)
def test_sparse_data_gives_stocks_sketch(shape, count, steps, dtype, form, index):
    X = form(counts(*shape).astype(dtype))
    if X.format != "coo":
        X.indices, X.indptr = X.indices.astype(index), X.indptr.astype(index)
    model = TruncatedSVD(count, n_iter=steps, power_iteration_normalizer="LU", random_state=count)
    assert_as_stock(model, X, 2e-3 if dtype == np.float32 else 1e-8)


def test_a_sketch_wider_than_the_sparse_matrix():
    assert_as_stock(TruncatedSVD(4, random_state=0), sparse.csr_array(counts(200, 10)[:, 3:]))


def test_unsorted_and_repeated_entries_count_as_in_stock_and_stay_as_they_are():
    random = np.random.default_rng(0)
    parts = (
        random.random(2000),
        random.integers(80, size=2000, dtype=np.int32),
        np.arange(0, 2001, 20, dtype=np.int32),
    )
    X = sparse.csr_array(tuple(part.copy() for part in parts), (100, 80))
    assert_as_stock(TruncatedSVD(5, random_state=0), X)
    assert_same((X.data, X.indices), parts[:2], 0)


def test_low_rank_is_left_to_stock_with_the_generator_wound_back():
    X = sparse.csr_array(np.tile(counts(2, 50), (80, 1)))
    with declined("lower rank"):
        ours = TruncatedSVD(3, random_state=np.random.RandomState(0)).fit(X)
    stock = TruncatedSVD(3, random_state=np.random.RandomState(0)).fit(X)
    assert_same_model(ours, stock)
    assert ours.random_state.rand() == stock.random_state.rand()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_sparse_value_gets_stocks_error(value):
    X = sparse.csr_array(counts(80, 40).astype(float))
    fitted = TruncatedSVD().fit(X)
    X.data[9] = value
    actions = lambda: TruncatedSVD().fit(X), lambda: fitted.transform(X)
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


def test_what_runs_as_stock():
    X = samples.blobs(30, 40)[0]
    with declined("wide"):
        TruncatedSVD().fit(X)
    with declined("arpack"):
        TruncatedSVD(algorithm="arpack").fit(X.T)
