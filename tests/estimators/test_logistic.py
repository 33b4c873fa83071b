"""LogisticRegression and LogisticRegressionCV against stock."""

import contextlib
import gc
import weakref

import numpy as np
import pytest
import scipy
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib import NumpyVersion
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, TweedieRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import KFold
from sklearn.multiclass import OneVsRestClassifier
from threadpoolctl import threadpool_info, threadpool_limits

from sklearnex_uxl.estimators.linear_model import logistic, logistic_objective
from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.callbacks import FitCallback
from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
both_solvers = pytest.mark.parametrize("solver", ["lbfgs", "newton-cg"])
METHODS = ("decision_function", "predict", "predict_proba", "predict_log_proba")


def data(classes=3, rows=300, columns=6, seed=0):
    return samples.blobs(rows, columns, classes, seed, spread=0.5)


def assert_fits_as_stock(model, X, y, tolerance=1e-8, backend="native", but=(), **parameters):
    stock = clone(model).fit(X, y, **parameters)
    with on(backend, only=type(model).__name__):
        ours = clone(model).fit(X, y, **parameters)
    assert_same_model(ours, stock, tolerance, but)
    return ours, stock


@settings(max_examples=3 * settings().max_examples)
@given(
    rows=st.integers(60, 700),
    columns=st.integers(1, 40),
    classes=st.sampled_from([2, 2, 3, 7, 12]),
    solver=st.sampled_from(["lbfgs", "newton-cg"]),
    store=st.sampled_from([np.asarray, sparse.csr_array, sparse.coo_matrix]),
    dtype=st.sampled_from([np.float64, np.float32]),
    weighted=st.booleans(),
    class_weight=st.sampled_from([None, "balanced", {1: 3.0}]),
    intercept=st.booleans(),
    offset=st.sampled_from([0, 2]),
    scale=st.sampled_from([0.01, 1, 30]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_solver_takes_stocks_steps(
    rows, columns, classes, solver, store, dtype, weighted, class_weight, intercept, offset, scale
):
    X, y = data(classes, rows, columns)
    model = LogisticRegression(solver=solver, class_weight=class_weight, fit_intercept=intercept, max_iter=2)
    X, weights = store(((X + offset) * scale).astype(dtype)), samples.weights(rows, zeros=True)
    but = ("intercept_",) if dtype == np.float64 else ("intercept_", "coef_", "n_iter_")
    ours, stock = assert_fits_as_stock(model, X, y, but=but, sample_weight=weights if weighted else None)
    # Balanced classes leave an intercept of mere rounding, so it is compared through the scores. In
    # float32 a line search cannot see a step that moves those by the square root of the loss's rounding.
    scores = stock.decision_function(X)
    size = np.abs(scores).max()
    allowed = 1e-8 * size if dtype == np.float64 else 1e-2 * size + 4 * np.finfo(dtype).eps ** 0.5
    np.testing.assert_allclose(ours.decision_function(X), scores, rtol=0, atol=allowed)


@both_solvers
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("C", [0.01, 1.0, np.inf])
def test_a_whole_fit(solver, classes, store, C):
    X, y = data(classes)
    assert_fits_as_stock(LogisticRegression(solver=solver, C=C), store(X), y)


@both_backends
@both_solvers
def test_two_classes_on_either_backend(backend, solver):
    assert_fits_as_stock(LogisticRegression(solver=solver), *data(2), backend=backend)


@both_backends
@both_solvers
def test_a_row_far_on_the_wrong_side_leads_to_the_same_optimum(backend, solver):
    X, y = samples.blobs(classes=2, spread=10)
    y[0] = 1 - y[0]
    model = LogisticRegression(solver=solver, tol=1e-9, max_iter=500)
    assert_fits_as_stock(model, X, y, 1e-4, backend, but=("n_iter_",))


TABLES = {
    "unscaled": lambda X: X * np.logspace(-1, 4, X.shape[1]) + 50,
    "dummies": lambda X: np.hstack([X > 0, X <= 0]),
    "sentinels": lambda X: np.where(X > 3, -9999, X),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("classes", [2, 12])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_float32_tables_are_fitted_as_well_as_by_stock(table, classes):
    """Where the solver stalls hangs on rounding, in stock too, so a typical fit is compared."""
    ratios = []
    for seed in range(5):
        X, y = data(classes, seed=seed)
        X = TABLES[table](X).astype(np.float32)
        stock = LogisticRegression().fit(X, y)
        with on("native"):
            ours = LogisticRegression().fit(X, y)
        ratios.append(np.divide(*(log_loss(y, model.predict_proba(X)) for model in (ours, stock))))
    assert np.median(ratios) < 1.01


@pytest.mark.onedal
def test_onedal_declines_weights():
    with declined("weights", "onedal"):
        LogisticRegression(class_weight="balanced").fit(*data(2))


@both_solvers
@pytest.mark.parametrize("classes", [2, 3])
def test_a_warm_start_on_new_data(solver, classes):
    def refitted():
        model = LogisticRegression(solver=solver, warm_start=True)
        return model.fit(*data(classes)).fit(*data(classes, seed=1))

    stock = refitted()
    with on("native"):
        assert_same_model(refitted(), stock, 1e-7)


def test_duplicate_unsorted_and_empty_sparse_rows():
    random = np.random.default_rng(0)
    starts = np.r_[0, np.cumsum(random.integers(8, size=200))]
    X = sparse.csr_array((random.random(starts[-1]), random.integers(9, size=starts[-1]), starts))
    assert_fits_as_stock(LogisticRegression(), X, np.arange(200) % 3)


@both_solvers
@pytest.mark.parametrize("weights", [None, 0.0, -1.0, np.nan])
def test_warnings_and_errors_are_stocks(solver, weights):
    def seen():
        fit = LogisticRegression(solver=solver, max_iter=1).fit
        error, warned = outcome(lambda: fit(*data(), sample_weight=weights))
        # Newton's message ends with all the digits of the loss.
        return error, {(category, message[:45], file) for category, message, file in warned}

    expected = seen()
    assert weights is not None or ConvergenceWarning in {kind for kind, *_ in expected[1]}
    with eagerly():
        assert seen() == expected


@pytest.mark.skipif(RELEASE < (1, 9), reason="callbacks came in 1.9")
def test_a_callback_sees_every_step():
    class Counter(FitCallback):
        def __init__(self):
            self.calls = 0

        def setup(self, estimator, context): ...
        def teardown(self, estimator, context): ...
        def on_fit_task_begin(self, estimator, context): ...

        def on_fit_task_end(self, estimator, context):
            self.calls += 1

    def counted():
        counter = Counter()
        model = LogisticRegression().set_callbacks(counter).fit(*data())
        return counter.calls, model.n_iter_, model.coef_

    expected = counted()
    assert expected[0] > expected[1] > 3
    with on("native"):
        assert_same(counted(), expected)


@pytest.mark.parametrize("solver", ["newton-cholesky", "saga", "liblinear"])
def test_the_models_of_other_solvers_predict_fast(solver):
    X, y = data(2)
    with declined(solver) if solver == "newton-cholesky" else on("native"):
        model = LogisticRegression(solver=solver, tol=0.01).fit(X, y)
    expected = model.predict_proba(X)
    with on("native"):
        assert_same(model.predict_proba(X), expected)


@both_solvers
@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    "options", [{"class_weight": "balanced"}, {"refit": False}, {"fit_intercept": False}]
)
def test_the_search(solver, classes, options):
    X, y = data(classes)
    model = LogisticRegressionCV(Cs=[0.01, 1], cv=2, solver=solver, scoring="neg_log_loss", **options)
    assert_fits_as_stock(model, X, y, 1e-7, sample_weight=samples.weights(len(X)))


def test_the_search_does_not_keep_a_folds_data(monkeypatch):
    seen, outlived, loss = [], [], logistic_objective.logistic_loss

    def watched(X, *rest):
        seen.append(weakref.ref(X))
        return loss(X, *rest)

    def check_then_prepare(*args):
        if NumpyVersion(scipy.__version__) < "1.16.0":  # its optimiser holds the arguments in a cycle
            gc.collect()
        outlived.extend(held for held in seen if held() is not None)
        return prepare(*args)

    prepare = logistic.Objective
    monkeypatch.setattr(logistic_objective, "logistic_loss", watched)
    monkeypatch.setattr(logistic, "Objective", check_then_prepare)
    with on("native"):
        LogisticRegressionCV(Cs=1, cv=KFold(2)).fit(*data())
    assert seen
    assert not outlived


def test_another_models_objective_inside_a_search_is_left_alone():
    X, y = data()
    other = TweedieRegressor(power=-1, link="identity")  # which has no kernel
    expected, found = clone(other).fit(X, y).coef_, []

    def scorer(model, *_):
        found.append(clone(other).fit(X, y).coef_)
        return 0.0

    with eagerly():
        LogisticRegressionCV(Cs=1, cv=2, scoring=scorer).fit(X, y)
    assert_same(found, [expected] * 2, 0)


def test_one_against_the_rest():
    X, y = data()
    expected = OneVsRestClassifier(LogisticRegression()).fit(X, y).predict_proba(X)
    with on("native"):
        assert_same(OneVsRestClassifier(LogisticRegression()).fit(X, y).predict_proba(X), expected)


@both_backends
@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("trained", [np.float32, np.float64])
@pytest.mark.parametrize("queried", [np.float32, np.float64, np.int16])
def test_predictions_follow_edited_coefficients(backend, classes, trained, queried):
    X, y = data(classes)
    model, X = LogisticRegression().fit(X.astype(trained), y), X.astype(queried)
    model.coef_[:, 0] = 0.5
    expected = [getattr(model, method)(X) for method in METHODS]
    with on(backend):
        ours = [getattr(model, method)(X) for method in METHODS]
    assert_same(ours, expected, 1e-4 if trained == np.float32 else 1e-12)


def test_a_subclass_that_changes_the_scores_is_honoured():
    class Sharpened(LogisticRegression):
        def decision_function(self, X):
            return 3 * super().decision_function(X) + [1, 0, 0]

    X, y = data()
    model = Sharpened().fit(X, y)
    expected = [getattr(model, method)(X) for method in METHODS]
    with eagerly():
        assert_same([getattr(model, method)(X) for method in METHODS], expected)


def test_sparse_coefficients_run_as_stock():
    X, y = data()
    model = LogisticRegression().fit(X, y).sparsify()
    expected = model.predict_proba(X)
    with declined("coef_"):
        assert_same(model.predict_proba(X), expected, 0)


@pytest.mark.skipif(RELEASE >= (1, 8), reason="multi_class went in 1.8")
@pytest.mark.parametrize("multi_class", ["ovr", "multinomial"])
@pytest.mark.parametrize("classes", [2, 3])
def test_multi_class(multi_class, classes):
    X, y = data(classes)
    model = LogisticRegression(multi_class=multi_class)
    assert_fits_as_stock(model, X, y)
    expected = model.fit(X, y).predict_proba(X)
    with eagerly():
        assert_same(model.predict_proba(X), expected)


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
@pytest.mark.parametrize("threads", [1, 2])
def test_blas_is_held_only_in_a_program_of_one_thread_and_gets_its_threads_back(monkeypatch, threads, error):
    during, loss = set(), logistic_objective.logistic_loss

    def watched(*args):
        during.update(during or blas_threads())
        if error:
            raise error
        return loss(*args)

    monkeypatch.setattr("threading.active_count", lambda: threads)
    monkeypatch.setattr(logistic_objective, "logistic_loss", watched)
    monkeypatch.setattr("sklearnex_uxl.dispatch.threads.budget", lambda *args, **kwargs: 2)
    with threadpool_limits(2, "blas"), eagerly():
        before = blas_threads()
        with contextlib.suppress(KeyboardInterrupt):
            LogisticRegression().fit(*data(rows=4_000))
        assert (during, blas_threads()) == ({1} if threads == 1 else before, before)
