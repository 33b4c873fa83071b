"""Each distributed fit against stock's, on Dask's local scheduler."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.covariance import OAS, EmpiricalCovariance, LedoitWolf
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, StandardScaler
from sklearn.utils.validation import has_fit_parameter

from tests import samples
from tests.comparison import assert_same, assert_same_model, outcome
from tests.dask.collections import (
    FITTED,
    array,
    assert_fits_as_stock,
    data_for,
    distributed,
    frame,
    in_pandas,
    label,
    unknown,
)

OTHER_CUTS = (7, 0, 193, 100)
SAME_COUNT = (0, 50, 50, 50, 50, 50, 50)

# The forms of X and y.
FORMS = {
    "uneven": (array, array),
    "unknown": (unknown, unknown),
    "by_column": (lambda X: array(X, columns=(1, 3, 2)), lambda y: array(y, OTHER_CUTS)),
    "unknown_and_cut_otherwise": (unknown, lambda y: unknown(y, SAME_COUNT)),
    "y_in_memory": (unknown, lambda y: y),
    "frames": (frame, frame),
    "frame_and_array": (frame, lambda y: array(y, OTHER_CUTS)),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", FITTED, ids=label)
def test_every_form_of_input_gives_stocks_model(model, form):
    X, y = data_for(model)
    whole = in_pandas(X) if "frame" in form else X, in_pandas(y) if form == "frames" else y
    ours, _ = assert_fits_as_stock(model, (FORMS[form][0](X), FORMS[form][1](y)), whole)
    assert b"sklearnex" not in pickle.dumps(ours)
    assert b"dask" not in pickle.dumps(ours)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
@pytest.mark.parametrize("model", FITTED, ids=label)
def test_dtypes_are_stocks(model, dtype):
    X, y = data_for(model)
    X = (X * (1 if dtype is np.float32 else 3)).astype(dtype)
    # On float32 the solvers may take other steps, as they may in memory.
    steps = ("n_iter_",) if dtype is np.float32 and isinstance(model, LogisticRegression | ElasticNet) else ()
    tolerance = 1e-8 if dtype is np.int64 else 5e-3 if steps else 1e-4
    assert_fits_as_stock(model, (frame(X), array(y)), (in_pandas(X), y), tolerance, steps)


@pytest.mark.parametrize("form", ["lazy", "series", "list", "number"])
@pytest.mark.parametrize("model", [m for m in FITTED if has_fit_parameter(m, "sample_weight")], ids=label)
def test_weights(model, form):
    X, y = data_for(model)
    weights = 2.5 if form == "number" else samples.weights(len(X), zeros=True) * (np.arange(len(X)) > 103)
    make = {"lazy": lambda w: array(w, OTHER_CUTS), "series": frame, "list": list, "number": float}[form]
    assert_fits_as_stock(model, (array(X), array(y), make(weights)), (X, y, weights))


VARIANTS = [
    LinearRegression(fit_intercept=False),
    LinearRegression(positive=True),
    Ridge(fit_intercept=False),
    Ridge(solver="svd"),
    Ridge(0.0),
    Lasso(0.05, positive=True, selection="random", random_state=0),
    PCA(0.9),
    PCA("mle"),
    PCA(2, whiten=True, svd_solver="randomized", random_state=0),
    EmpiricalCovariance(assume_centered=True, store_precision=False),
    LedoitWolf(assume_centered=True),
    OAS(assume_centered=True),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    StandardScaler(with_mean=False, with_std=False),
    MinMaxScaler((-2, 5)),
    KMeans(1),
    KMeans(7, n_init=2, random_state=1),
    KMeans(40, init="random", n_init=2, max_iter=3, random_state=1),
    KMeans(4, algorithm="elkan", tol=0, random_state=2),
    KMeans(3, init=np.array([[0.0] * 6, [1.0] * 6, [1e3] * 6])),  # the last is empty at first
    LogisticRegression(solver="newton-cg"),
    LogisticRegression(C=0.01, fit_intercept=False),
    LogisticRegression(class_weight={"ash": 3.0}),
    *(GaussianMixture(3, covariance_type=kind, random_state=0) for kind in ("tied", "diag", "spherical")),
    *(
        GaussianMixture(2, init_params=start, covariance_type=kind, n_init=2, tol=0.05, random_state=0)
        for start, kind in [("random", "full"), ("random_from_data", "tied"), ("k-means++", "diag")]
    ),
]


@pytest.mark.parametrize("model", VARIANTS, ids=lambda model: label(model)[:70])
def test_parameters(model):
    X, y = data_for(model)
    assert_fits_as_stock(model, (unknown(X), unknown(y)), (X, y))


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("model", [LinearRegression(), LinearRegression(positive=True), Ridge(), Lasso(0.1)])
def test_several_targets(model, count):
    X = samples.blobs()[0]
    y = samples.targets(X, count)
    if isinstance(model, Ridge):
        model = Ridge(np.arange(1.0, count + 1))
    assert_fits_as_stock(model, (array(X), array(y, OTHER_CUTS, 1)), (X, y))
    assert_fits_as_stock(model, (array(X), frame(y)), (X, y))


LABELS = {
    "booleans": lambda y: pd.Series(y > 0),
    "floats": lambda y: pd.Series(y * 2.0 - 1),
    "int8": lambda y: pd.Series(y, dtype="int8"),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "objects": lambda y: pd.Series(np.array(["b", "a", "c"], object)[y], dtype=object),
    "categories": lambda y: pd.Series(pd.Categorical.from_codes(y, ["z", "y", "x", "unused"])),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_of_any_kind_that_no_chunk_has_all_of(kind):
    X, y = samples.blobs(spread=1.0)
    y[:50] = 0
    X, y, weights = X[np.argsort(y)], LABELS[kind](np.sort(y)), samples.weights(len(X))
    model = LogisticRegression(class_weight="balanced")
    assert_fits_as_stock(model, (array(X), frame(y), array(weights)), (X, y, weights))


def test_frames_of_mixed_and_nullable_columns():
    X, y = data_for(Ridge())
    X = in_pandas(X).assign(c0=lambda f: f.c0 > 0, c1=lambda f: f.c1.round().astype("Int32"))
    assert_fits_as_stock(Ridge(), (frame(X.astype({"c2": "float32"})), y), (X.astype({"c2": "float32"}), y))


@pytest.mark.parametrize(
    "model",
    [Lasso(0.1), LogisticRegression(max_iter=4), GaussianMixture(3, max_iter=2, tol=0, random_state=0)],
)
def test_warm_starts_and_convergence_warnings(model):
    X, y = data_for(model)
    ours, stock = (clone(model).set_params(warm_start=True) for _ in range(2))
    expected = outcome(lambda: stock.fit(X, y).fit(X, y))
    with distributed():
        assert outcome(lambda: ours.fit(array(X), array(y)).fit(array(X), array(y))) == expected
    assert_same_model(ours, stock, but=("dual_gap_",))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("model", [StandardScaler(), MinMaxScaler(), MaxAbsScaler()], ids=label)
def test_scalers_skip_nan_and_add_batches(model):
    X = samples.blobs()[0]
    X[:104, 0] = X[::7, 1] = X[:, 2] = np.nan
    X[:, 3] = 0.1
    ours, stock = assert_fits_as_stock(model, (frame(X),), (in_pandas(X),))
    with distributed():
        ours.partial_fit(frame(X * 2))
    assert_same_model(ours, stock.partial_fit(in_pandas(X * 2)))


def _ill_conditioned(rows=300):
    random = np.random.default_rng(0)
    left, right = (np.linalg.qr(random.normal(size=(size, 6)))[0] for size in (rows, 6))
    return left * np.logspace(0, -10, 6) @ right


def test_full_pca_keeps_singular_values_that_a_covariance_loses():
    X = _ill_conditioned()
    with distributed():
        ours = PCA(svd_solver="full").fit(array(X))
    np.testing.assert_allclose(ours.singular_values_, PCA(svd_solver="full").fit(X).singular_values_, 1e-6)


def test_ill_conditioned_regressions_keep_their_precision():
    X, truth = _ill_conditioned(), np.arange(1.0, 7)
    for model in (LinearRegression(), Ridge(1e-30)):
        if "tol" in model.get_params():
            model.set_params(tol=1e-14)
        with distributed():
            model.fit(array(X), array(X @ truth))
        np.testing.assert_allclose(model.coef_, truth, rtol=1e-4)


@pytest.mark.parametrize("shape", ["collinear", "wide"])
def test_rank_deficient_regression(shape):
    X, labels = samples.blobs(columns=6 if shape == "collinear" else 320)
    X = np.column_stack([X, np.eye(3)[labels], np.full(len(X), 7.0)])
    y = samples.targets(X)
    assert_fits_as_stock(LinearRegression(), (array(X), array(y)), (X, y), 1e-8)
    assert_fits_as_stock(Ridge(), (array(X), array(y)), (X, y), 1e-8)


@pytest.mark.parametrize("model", [LinearRegression(), PCA(), LedoitWolf(), StandardScaler()], ids=label)
def test_data_far_from_zero(model):
    X, y = data_for(model)
    X = X + 1e8 - 1e8  # so that the shift below is exact
    with distributed():
        ours = clone(model).fit(array(X + 1e8), array(y))
    assert_same_model(ours, clone(model).fit(X, y), 1e-7, but=("mean_", "location_", "intercept_"))


@given(
    cuts=st.lists(st.integers(0, 300), max_size=12),
    other_cuts=st.lists(st.integers(0, 300), max_size=12),
    model=st.sampled_from([LinearRegression(), Lasso(0.1), PCA(svd_solver="full"), LedoitWolf()]),
    form=st.sampled_from([array, unknown]),
)
def test_any_cuts_give_stocks_model(cuts, other_cuts, model, form):
    X, y = data_for(model)
    rows, other_rows = (tuple(np.diff([0, *sorted(own), len(X)]).tolist()) for own in (cuts, other_cuts))
    assert_fits_as_stock(model, (form(X, rows), form(y, other_rows)), (X, y))


def test_scalable_seeding_finds_every_cluster_however_the_rows_are_cut():
    X, labels = samples.blobs(3000, classes=30, spread=30.0)
    X, weights = X[np.argsort(labels)], samples.weights(len(X), zeros=True)
    with distributed():
        ours, again = (KMeans(30, random_state=0).fit(array(X, rows), None, weights) for rows in (500, 1300))
    assert_same(again, ours)
    assert ours.inertia_ <= KMeans(30, n_init=10, random_state=0).fit(X, None, weights).inertia_ * (1 + 1e-9)
    assert_same(ours.labels_, ours.predict(X))


@pytest.mark.parametrize("algorithm", ["lloyd", "elkan"])
@pytest.mark.parametrize("rows", [90, 700])
def test_kmeans_settles_the_ties_of_ratings_as_stock_does(algorithm, rows):
    X = np.random.default_rng(0).integers(1, 6, (1500, 3)).astype(float)
    model = KMeans(8, algorithm=algorithm, max_iter=3, random_state=0)
    expected = clone(model).fit(X)
    with distributed():
        assert_same(model.fit(array(X, rows)).cluster_centers_, expected.cluster_centers_)


@pytest.mark.parametrize("count", [5, 20])
def test_fewer_distinct_rows_than_clusters_warns_as_stock_does(count):
    X, model = np.repeat(np.eye(3), 100, axis=0), KMeans(count, random_state=0)
    expected = outcome(lambda: model.fit(X))
    with distributed():
        assert outcome(lambda: model.fit(array(X))) == expected
    assert model.inertia_ == pytest.approx(0, abs=1e-20)
