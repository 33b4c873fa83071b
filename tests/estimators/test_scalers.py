import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler

from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome

MODELS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    MinMaxScaler(),
    MinMaxScaler((-0.3, 2.1), clip=True),
    MaxAbsScaler(**{"clip": True} if "clip" in MaxAbsScaler().get_params() else {}),
]
MAPS = ["transform", "inverse_transform"]
every_model = pytest.mark.parametrize("model", MODELS, ids=str)
every_map = pytest.mark.parametrize("method", MAPS)
dtypes = st.sampled_from([np.float64, np.float32])


def awkward(rows, columns, dtype, seed=0, gaps=True):
    """Columns of many scales and offsets, the first constant, with zeros and NaN here and there."""
    random = np.random.default_rng(seed)
    X = (random.normal(size=(rows, columns)) + random.choice([0, 50], columns)) * 10.0 ** random.integers(
        -3, 4, columns
    )
    X[random.random(X.shape) < 0.05] = -0.0
    X[:, : columns > 1] = 0.1
    if gaps:
        X[3:][random.random(X[3:].shape) < 0.1] = np.nan
    return X.astype(dtype)


@every_model
@given(
    rows=st.integers(4, 300),
    columns=st.sampled_from([1, 3, 16, 37, 300]),
    batch_dtypes=st.lists(dtypes, min_size=1, max_size=3),
    gaps=st.booleans(),
    weighted=st.booleans(),
    order=st.sampled_from("CF"),
)
def test_batches_of_any_shape_dtype_and_weight(model, rows, columns, batch_dtypes, gaps, weighted, order):
    ours, stock = clone(model), clone(model)
    for seed, dtype in enumerate(batch_dtypes):
        X = np.asarray(awkward(rows, columns, dtype, seed, gaps), order=order)
        options = (
            {"sample_weight": samples.weights(rows, seed)}
            if weighted and isinstance(model, StandardScaler)
            else {}
        )
        stock.partial_fit(X, **options)
        with on("native"):
            ours.partial_fit(X, **options)
        assert_same_model(ours, stock, 1e-6 if options else 1e-12)
        if stock.scale_ is not None and len(set(batch_dtypes)) == 1:
            np.testing.assert_allclose(ours.scale_, stock.scale_, rtol=1e-6)


@every_model
@both_backends
def test_each_backend_fits_and_a_refit_forgets(model, backend):
    X = awkward(200, 5, np.float64, gaps=False)
    with on(backend):
        ours = clone(model).fit(X[:50, :3]).fit(X)
    assert_same_model(ours, clone(model).fit(X), 1e-12)


@every_model
@every_map
@given(
    shape=st.sampled_from([(1, 1), (5, 3), (70, 16), (3, 1500), (20_001, 5), (40_000, 1)]),
    fitted=dtypes,
    used=dtypes,
    form=st.sampled_from(["float64", "fortran", "strided", "reversed"]),
)
def test_a_map_gives_stocks_bits_in_stocks_order(model, method, shape, fitted, used, form):
    model = clone(model).fit(awkward(9, shape[1], fitted))
    X = samples.FORMS[form](awkward(*shape, used))
    expected = getattr(model, method)(X)
    with on("native"):
        ours = getattr(model, method)(X)
    assert_same(ours, expected, 0)
    assert (np.signbit(ours) == np.signbit(expected))[~np.isnan(X)].all()
    assert (ours.flags.c_contiguous, ours.flags.f_contiguous) == (
        expected.flags.c_contiguous,
        expected.flags.f_contiguous,
    )


@every_model
@every_map
@pytest.mark.parametrize(
    "form", ["float64", "fortran", "strided", "read_only", "unaligned", "integers", "pandas"]
)
def test_without_a_copy_the_callers_data_changes_as_in_stock(model, method, form):
    values = samples.blobs()[0]
    mine, theirs = samples.FORMS[form](values), samples.FORMS[form](values)
    model = clone(model).set_params(copy=False).fit(theirs)
    expected = getattr(model, method)(theirs)
    with eagerly() if form in ("strided", "unaligned") else on("native"):
        ours = getattr(model, method)(mine)
    assert_same((ours, np.asarray(mine), ours is mine), (expected, np.asarray(theirs), expected is theirs), 0)


@every_model
def test_a_refused_transform_in_place_changes_nothing(model):
    X = samples.blobs(20_000)[0]
    model = clone(model).set_params(copy=False).fit(X)
    X[-1, -1] = np.inf
    before = X.copy()
    with eagerly(), pytest.raises(ValueError, match="infinity"):
        model.transform(X)
    np.testing.assert_array_equal(X, before)


@every_model
def test_a_column_of_nan_and_an_overflow_get_stocks_warnings(model):
    X = samples.blobs()[0].astype(np.float32) * np.float32(1e-3)
    fitted, empty = clone(model).fit(X), np.where(np.arange(6) == 2, np.nan, X)
    ours, stock = copy.deepcopy(fitted), copy.deepcopy(fitted)
    expected = outcome(lambda: stock.partial_fit(empty)), outcome(lambda: fitted.transform(X * 0 + 3e38))
    with eagerly():
        assert (
            outcome(lambda: ours.partial_fit(empty)),
            outcome(lambda: fitted.transform(X * 0 + 3e38)),
        ) == expected
    assert_same_model(ours, stock)


def test_timestamps_keep_their_variance():
    X = samples.blobs(5000)[0] * 1e3 + 1.7e12
    with on("native"):
        ours = StandardScaler().fit(X)
    np.testing.assert_allclose(ours.var_, (X - 1.7e12).var(axis=0), rtol=1e-12)


def test_what_runs_as_stock():
    X = samples.blobs()[0]
    with declined("sparse"):
        MaxAbsScaler().fit(sparse.csr_array(X))
    with declined("float16"):
        MinMaxScaler().fit(X.astype(np.float16))
    with declined("negative"):
        StandardScaler().fit(X, sample_weight=samples.weights(len(X)) - 0.3)


@pytest.mark.parametrize("shape", [(150_001, 1), (30_001, 7), (3, 70_001)])
@pytest.mark.parametrize("form", ["float32", "fortran", "strided"])
def test_extremes_of_data_that_threads_share(shape, form):
    X = samples.FORMS[form](awkward(*shape, np.float64))
    with on("native"):
        ours = MinMaxScaler().fit(X)
    assert_same_model(ours, MinMaxScaler().fit(X), 0)
