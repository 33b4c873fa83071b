"""Lasso, ElasticNet and their searches against stock."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, ElasticNetCV, Lasso, LassoCV, MultiTaskLasso
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedKFold, ShuffleSplit, TimeSeriesSplit

from sklearnex_uxl.estimators.linear_model import folds
from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome

FEW_ALPHAS = {"alphas" if RELEASE >= (1, 7) else "n_alphas": 8}


def data(rows=200, columns=8, targets=None, seed=0):
    X = samples.blobs(rows, columns, seed=seed, spread=1.0)[0]
    return X, samples.targets(X, targets, seed)


def assert_same_fit(ours, stock, y, tolerance=1e-9, but=()):
    """The gap is a difference of sums the size of y's squares, so it is held to that size."""
    assert_same_model(ours, stock, tolerance, but=("dual_gap_", "cv", "random_state", *but))
    assert type(ours.dual_gap_) is type(stock.dual_gap_)
    assert (ours.dual_gap_.shape, ours.dual_gap_.dtype) == (stock.dual_gap_.shape, stock.dual_gap_.dtype)
    size = np.var(y) if stock.fit_intercept else np.mean(np.square(y))
    np.testing.assert_allclose(ours.dual_gap_, stock.dual_gap_, rtol=0, atol=tolerance * size)


def assert_fits_as_stock(model, X, y, tolerance=1e-9, backend="native", but=(), **parameters):
    # Stock's weighted search with no intercept overwrites X.
    stock = clone(model).fit(X.copy(), y, **parameters)
    with on(backend):
        ours = clone(model).fit(X, y, **parameters)
    assert_same_fit(ours, stock, y, tolerance, but)


@settings(max_examples=4 * settings().max_examples)
@given(
    rows=st.integers(10, 400),
    columns=st.integers(1, 30),
    targets=st.sampled_from([None, 1, 3]),
    alpha=st.sampled_from([0.01, 0.5, 1e4]),
    offset=st.sampled_from([0, 3, 1e4]),
    scale=st.sampled_from([1e-6, 1, 1e6]),
    weighted=st.booleans(),
    options=st.fixed_dictionaries(
        {
            "l1_ratio": st.sampled_from([0.2, 1.0]),
            "positive": st.booleans(),
            "precompute": st.booleans(),
            "fit_intercept": st.booleans(),
            "selection": st.sampled_from(["cyclic", "random"]),
        }
    ),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_descent_takes_stocks_steps(rows, columns, targets, alpha, offset, scale, weighted, options):
    X, y = data(rows, columns, targets)
    X, model = (X + offset) * scale, ElasticNet(alpha * scale**2, random_state=0, **options)
    weights = samples.weights(rows, zeros=True) if weighted else None
    assert_fits_as_stock(model, X, y * scale, 1e-6, sample_weight=weights)


@pytest.mark.parametrize("model", [Lasso(0.1), LassoCV(**FEW_ALPHAS)], ids=["Lasso", "LassoCV"])
def test_float32_far_from_zero_gives_the_answer_of_float64(model):
    X, y = data(2_000)
    X, y = (X + 5_000).astype(np.float32), y.astype(np.float32)
    stock = clone(model).fit(X.astype(float), y.astype(float))
    with on("native"):
        ours = clone(model).fit(X, y)
    assert_same(ours.coef_, stock.coef_.astype(np.float32), 1e-6)


@both_backends
@pytest.mark.parametrize("targets", [None, 1, 2])
def test_a_warm_start(backend, targets):
    X, y = data(targets=targets)

    def refitted():
        return Lasso(warm_start=True).fit(X, y).set_params(alpha=0.3).fit(X, y)

    stock = refitted()
    with on(backend):
        assert_same_fit(refitted(), stock, y)


@pytest.mark.parametrize("model", [Lasso(0.1), LassoCV(**FEW_ALPHAS)], ids=["Lasso", "LassoCV"])
def test_constant_repeated_and_rare_columns(model):
    X, y = data()
    assert_fits_as_stock(model, np.c_[X, X[:, 0], np.full(len(X), 0.1), np.arange(len(X)) == 7], y, 1e-7)


@pytest.mark.parametrize(
    "model", [Lasso(0.01), ElasticNetCV(alphas=[0.1, 0.01], cv=2)], ids=["fit", "search"]
)
def test_the_convergence_warning(model):
    model = clone(model).set_params(max_iter=2, precompute=RELEASE < (1, 7))
    expected = outcome(lambda: model.fit(*data()))
    assert ConvergenceWarning in {kind for kind, *_ in expected[1]}
    with on("native"):
        found = outcome(lambda: model.fit(*data()))
    # 1.6 prints every digit of the gap.
    assert {(kind, text[:95], file) for kind, text, file in found[1]} == {
        (kind, text[:95], file) for kind, text, file in expected[1]
    }
    assert RELEASE < (1, 7) or found == expected


@pytest.mark.parametrize(
    "model", [Lasso(0.1), ElasticNetCV(l1_ratio=[0.5, 1], **FEW_ALPHAS)], ids=["fit", "search"]
)
@pytest.mark.parametrize("selection", ["cyclic", "random"])
def test_a_generator_is_left_where_stock_leaves_it(model, selection):
    X, y = data()

    def fitted():
        return clone(model).set_params(selection=selection, random_state=np.random.RandomState(0)).fit(X, y)

    stock = fitted()
    with on("native"):
        ours = fitted()
    assert_same_fit(ours, stock, y)
    assert ours.random_state.rand() == stock.random_state.rand()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "because"),
    [
        (Lasso(0), "alpha=0"),
        (Lasso(tol=0), "tol"),
        (Lasso(precompute=np.eye(8)), "Gram"),
        (LassoCV(alphas=[0, 1]), "positive"),
    ],
)
def test_what_runs_as_stock(model, because):
    with declined(because):
        model.fit(*data())


@pytest.mark.skipif(RELEASE < (1, 9), reason="older releases run this as stock")
def test_no_l1_penalty():
    assert_fits_as_stock(ElasticNet(l1_ratio=0), *data())


def test_a_multi_task_model_is_fitted_by_stock_and_predicts_fast():
    X, y = data(targets=3)
    expected = MultiTaskLasso().fit(X, y).predict(X)
    with on("native") as report:
        assert_same(MultiTaskLasso().fit(X, y).predict(X), expected)
    assert [call.method for call in report.calls] == ["predict"]


def test_a_subclass_with_its_own_path_runs_as_stock():
    class Own(Lasso):
        path = staticmethod(lambda *args, **kwargs: Lasso.path(*args, **kwargs))

    with declined("overrides path"):
        Own().fit(*data())


ROWS = np.arange(60)
SPLITTERS = {
    "default": None,
    "shuffled": KFold(3, shuffle=True, random_state=0),
    "repeated": RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    "sampled": ShuffleSplit(3, train_size=0.6, test_size=0.2, random_state=0),
    "in_time": TimeSeriesSplit(2),
    "one_out": LeaveOneOut(),
    "masks": [(ROWS % 3 > 0, ROWS % 3 == 0)],
    "with_a_gap": [(ROWS[35:], ROWS[:30]), (ROWS[:25], ROWS[30:])],
    "repeats_and_lists": [([*range(30), *range(10)], [-1, -2, 40, 40])],
}


@pytest.mark.parametrize("splitter", SPLITTERS)
@pytest.mark.parametrize("weighted", [False, True])
def test_any_splitter(splitter, weighted):
    model = ElasticNetCV(l1_ratio=[0.3, 1], cv=SPLITTERS[splitter], alphas=[0.05, 2, 0.4])
    assert_fits_as_stock(model, *data(60, 4), sample_weight=samples.weights(60) if weighted else None)


@settings(max_examples=2 * settings().max_examples)
@given(
    rows=st.integers(100, 400),
    columns=st.integers(1, 12),
    dtypes=st.sampled_from(["dd", "dd", "df", "fd", "ff"]),
    weighted=st.booleans(),
    offset=st.sampled_from([0, 1]),
    scale=st.sampled_from([1e-3, 1, 1e3]),
    options=st.fixed_dictionaries(
        {
            "l1_ratio": st.sampled_from([0.5, [0.9], [0.2, 1]]),
            "positive": st.booleans(),
            "fit_intercept": st.booleans(),
            "precompute": st.sampled_from(["auto", False]),
        }
    ),
)
def test_the_search(rows, columns, dtypes, weighted, offset, scale, options):
    X, y = data(rows, columns)
    X, y = ((X + offset) * scale).astype(dtypes[0]), (y + 3 * X[:, 0]).astype(dtypes[1])
    model, weights = ElasticNetCV(cv=3, **FEW_ALPHAS, **options), samples.weights(rows, zeros=True)
    tolerance, but = (1e-8, ()) if dtypes == "dd" else (1e-3, ("n_iter_",))
    assert_fits_as_stock(model, X, y, tolerance, but=but, sample_weight=weights if weighted else None)


@pytest.mark.parametrize("room", [0, 2**20])
def test_paths_on_several_threads(monkeypatch, room):
    monkeypatch.setattr(folds, "_SMALL_STORE", room)
    assert_fits_as_stock(ElasticNetCV(l1_ratio=[0.5, 1], n_jobs=2, **FEW_ALPHAS), *data())


def test_folds_share_their_moments_or_hold_none_where_there_is_no_room(monkeypatch):
    read, moments = [], folds.moments
    monkeypatch.setattr(folds, "moments", lambda X, *a, **k: read.append(len(X)) or moments(X, *a, **k))
    model = ElasticNetCV(l1_ratio=[0.5, 1], cv=KFold(10, shuffle=True, random_state=0), **FEW_ALPHAS)
    assert_fits_as_stock(model, *data())
    assert sum(read) == 200
    monkeypatch.setattr(folds, "_SMALL_STORE", 0)
    assert_fits_as_stock(model, *data())
    assert sum(read) > 400


def test_the_errors_of_a_nearly_exact_fit_keep_their_digits():
    X, _ = data()
    y, model = X @ np.arange(8.0), LassoCV(alphas=[1, 1e-4, 1e-7], tol=1e-12)
    expected = clone(model).fit(X, y).mse_path_
    with on("native"):
        np.testing.assert_allclose(model.fit(X, y).mse_path_, expected, rtol=1e-4)


@pytest.mark.parametrize("scale", [1, 1e-170])
def test_splits_that_can_be_read_only_once(scale):
    X, y = data()
    X[:, 0] *= scale
    stock = LassoCV(cv=KFold(3).split(X), **FEW_ALPHAS).fit(X, y)
    with on("native") if scale == 1 else declined("too small"):
        assert_same_fit(LassoCV(cv=KFold(3).split(X), **FEW_ALPHAS).fit(X, y), stock, y)


BAD_FITS = {
    "parameter": lambda X, y: LassoCV(max_iter=0).fit(X, y),
    "ratio": lambda X, y: ElasticNetCV(l1_ratio=0).fit(X, y),
    "ratios": lambda X, y: ElasticNetCV(l1_ratio=[0.5, 2]).fit(X, y),
    "alphas": lambda X, y: LassoCV(alphas=[1, -1]).fit(X, y),
    "two_targets": lambda X, y: LassoCV().fit(X, np.c_[y, y]),
    "column": lambda X, y: LassoCV(**FEW_ALPHAS).fit(X, y[:, None]),
    "no_target": lambda X, y: LassoCV().fit(X, None),
    "nan_target": lambda X, y: Lasso().fit(X, y * np.nan),
    "many_folds": lambda X, y: LassoCV(cv=500).fit(X, y),
    "row_out_of_range": lambda X, y: LassoCV(cv=[([0, 1, 999], [2])]).fit(X, y),
    "weightless_fold": lambda X, y: LassoCV(cv=2).fit(X, y, np.arange(len(X)) > 150),
    "metadata": lambda X, y: LassoCV().fit(X, y, groups=y),
    "scalar_weight": lambda X, y: Lasso().fit(X, y, -2.0),
}


@pytest.mark.parametrize("fit", BAD_FITS)
def test_errors_and_warnings_are_stocks(fit):
    expected = outcome(lambda: BAD_FITS[fit](*data()))
    with eagerly():
        assert outcome(lambda: BAD_FITS[fit](*data())) == expected
