import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import IncrementalPCA

from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, eagerly, on, outcome


def data(rows, columns, seed=0):
    return samples.blobs(rows, columns, seed=seed)[0] * 0.9 ** np.arange(columns)


@both_backends
@given(
    columns=st.sampled_from([5, 12, 40]),
    count=st.sampled_from([1, 4, 5]),
    sizes=st.lists(st.sampled_from([7, 20, 150]), min_size=1, max_size=4),
    dtype=st.sampled_from([np.float64, np.float32]),
    scale=st.sampled_from([1e-4, 1, 1e4]),
    whiten=st.booleans(),
)
def test_every_batch_gives_stocks_model(backend, columns, count, sizes, dtype, scale, whiten):
    ours, stock = (IncrementalPCA(count, whiten=whiten) for _ in range(2))
    tolerance = 1e-8 if dtype == np.float64 else 1e-3
    for seed, rows in enumerate(sizes):
        X = (data(rows, columns, seed) * scale).astype(dtype)
        scores = stock.partial_fit(X).transform(X)
        with on(backend):
            assert_same((ours.partial_fit(X), ours.transform(X)), (stock, scores), tolerance, "model")
    restored = stock.inverse_transform(scores)
    with on(backend) if dtype == np.float64 else eagerly(backend):
        assert_same(ours.inverse_transform(scores), restored, tolerance)


@pytest.mark.parametrize("count", [None, 3, 12])
@pytest.mark.parametrize("batch", [None, 13, 100, 1000])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.lil_array, np.float32])
def test_fit_in_batches(count, batch, form):
    X, model = form(data(301, 12)), IncrementalPCA(count, batch_size=batch)
    with on("native"):
        ours = clone(model).fit(X)
    assert_same_model(ours, model.fit(X), 1e-3 if form is np.float32 else 1e-9)


def test_a_batch_of_as_many_rows_as_components_reports_no_noise():
    X, model = data(60, 12), IncrementalPCA(4)
    with on("native"):
        ours = clone(model).partial_fit(X[4:]).partial_fit(X[:4])
    assert_same_model(ours, model.partial_fit(X[4:]).partial_fit(X[:4]))
    assert ours.noise_variance_ == 0


@pytest.mark.parametrize(("count", "batch"), [(None, None), (6, 50), (6, 7)])
def test_small_singular_values_keep_their_digits(count, batch):
    X = data(400, 16) * 10.0 ** -(np.arange(16) / 1.6) @ np.linalg.qr(data(16, 16))[0]
    model = IncrementalPCA(count, batch_size=batch)
    with on("native"):
        ours = clone(model).fit(X)
    np.testing.assert_allclose(ours.singular_values_, model.fit(X).singular_values_, rtol=1e-5)
    np.testing.assert_allclose(ours.noise_variance_, model.noise_variance_, rtol=1e-6)


def test_without_a_copy_the_data_still_stays_unchanged():
    X = data(200, 8)
    with on("native"):
        IncrementalPCA(2, copy=False).fit(X).partial_fit(X)
    np.testing.assert_array_equal(X, data(200, 8))


@pytest.mark.parametrize("change", ["columns", "components", "nan", "few_rows"])
def test_a_bad_batch_gets_stocks_error_and_leaves_what_stock_leaves(change):
    X = data(50, 8)
    bad = {"columns": X[:, 1:], "nan": np.where(X.max() == X, np.nan, X), "few_rows": X[:3]}.get(change, X)
    ours, stock = (IncrementalPCA(4) for _ in range(2))
    for model in () if change == "few_rows" else (ours, stock):
        model.partial_fit(X).set_params(n_components=3 if change == "components" else 4)
    expected = outcome(lambda: stock.partial_fit(bad))
    with eagerly():
        assert outcome(lambda: ours.partial_fit(bad)) == expected
    assert expected[0]
    assert_same_model(ours, stock)


@pytest.mark.parametrize("decay", [1, 1e-2])
def test_large_batches_are_summed_where_they_lie(decay):
    X, model = data(100_000, 6) * decay ** np.arange(6), IncrementalPCA(4, batch_size=50_000)
    with on("native"):
        ours = clone(model).fit(X)
    assert_same_model(ours, model.fit(X), 1e-7)
    np.testing.assert_allclose(ours.singular_values_, model.singular_values_, rtol=1e-8)


@both_backends
def test_one_float32_batch_is_transformed_by_a_kernel(backend):
    X = np.random.default_rng(0).normal(3, size=(200, 6)).astype(np.float32)
    model = IncrementalPCA(2).partial_fit(X)
    expected = model.transform(X)
    with on(backend):
        assert_same(model.transform(X), expected, 1e-5)
