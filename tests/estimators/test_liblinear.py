import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.svm import LinearSVC, LinearSVR
from threadpoolctl import threadpool_limits

from sklearnex_uxl.stock.version import RELEASE
from tests import sparse
from tests.comparison import assert_same_model, declined, eagerly, on, outcome

pytestmark = pytest.mark.filterwarnings("ignore")


def logistic(l1_ratio=0, **parameters):
    penalty = {0: "l2", 1: "l1"}.get(l1_ratio, "elasticnet")
    if RELEASE >= (1, 8):
        return LogisticRegression(l1_ratio=l1_ratio, **parameters)
    return LogisticRegression(penalty, l1_ratio=l1_ratio if 0 < l1_ratio < 1 else None, **parameters)


BY_COORDINATE = {
    "hinge": LinearSVC(loss="hinge", dual=True),
    "squared_hinge": LinearSVC(dual=True),
    "squared_hinge_l1": LinearSVC(penalty="l1", dual=False),
    "logistic": logistic(solver="liblinear", dual=True),
    "logistic_l1": logistic(1, solver="liblinear"),
    "insensitive": LinearSVR(epsilon=0.1, dual=True),
    "squared_insensitive": LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1, dual=True),
}
BY_NEWTON = {
    "squared_hinge": LinearSVC(dual=False),
    "logistic": logistic(solver="liblinear"),
    "squared_insensitive": LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.1, dual=False),
}
forms = st.sampled_from(
    ["dense", "full", "full", "csr", "float32", "explicit_zeros", "duplicates", "unsorted"]
)


def classes_of(signal, classes):
    return np.array(list("abcdefghijklm"))[signal.argsort().argsort() * classes // len(signal)]


def problem(model, kind, form, seed, rows=150, classes=3):
    X, signal = sparse.sample(kind, rows, seed)
    y = (
        classes_of(signal, 2 if isinstance(model, LogisticRegression) else classes)
        if is_classifier(model)
        else signal
    )
    weights = np.random.default_rng(seed).choice([0, 1, 1, 2.5], rows) if seed % 2 else None
    if form == "full":
        X = X.toarray()[:, :41] + np.random.default_rng(seed).normal(size=(rows, min(41, X.shape[1])))
    else:
        X = X.toarray() if form == "dense" else sparse.STORAGES[form](X)
    extra = {"class_weight": "balanced"} if is_classifier(model) and seed % 3 == 0 else {}
    model = clone(model).set_params(
        random_state=seed, fit_intercept=seed % 5 > 0, intercept_scaling=1 + seed % 3, **extra
    )
    return lambda **parameters: clone(model).set_params(**parameters).fit(X, y, sample_weight=weights)


@pytest.mark.parametrize("name", BY_COORDINATE)
@given(kind=sparse.kinds, form=forms, seed=sparse.seeds, steps=st.sampled_from([1, 3, 12]))
def test_coordinate_descent_takes_stocks_steps(name, kind, form, seed, steps):
    fit = problem(BY_COORDINATE[name], kind, form, seed)
    stock = fit(max_iter=steps)
    with on("native", only=type(stock).__name__):
        assert_same_model(fit(max_iter=steps), stock, 1e-7)


@pytest.mark.parametrize("name", BY_NEWTON)
@given(kind=sparse.kinds, form=forms, seed=sparse.seeds)
def test_newtons_method_takes_stocks_steps(name, kind, form, seed):
    fit = problem(BY_NEWTON[name], kind, form, seed)
    stock, converged = fit(C=0.01), fit(tol=1e-10, max_iter=1000)
    with on("native", only=type(stock).__name__):
        assert_same_model(fit(C=0.01), stock, 1e-6)
        assert_same_model(fit(tol=1e-10, max_iter=1000), converged, 1e-4, but=("n_iter_",))


@pytest.mark.parametrize("name", BY_COORDINATE)
@pytest.mark.parametrize("kind", ["one_hot", "tfidf"])
def test_a_whole_fit_stops_where_stock_does(name, kind):
    fit = problem(BY_COORDINATE[name], kind, "csr", 4)
    stock, warned = fit(), outcome(fit)
    with on("native", only=type(stock).__name__):
        assert_same_model(fit(), stock, 1e-7)
        assert outcome(fit) == warned


@pytest.mark.parametrize("dual", [True, False])
@pytest.mark.parametrize("classes", [2, 7])
def test_many_rows_end_within_the_tolerance_on_any_threads(dual, classes):
    fit = problem(LinearSVC(dual=dual, C=0.1), "tfidf", "csr", 4, rows=8_000, classes=classes)
    stock = fit()
    with on("native", only="LinearSVC"):
        ours = fit()
        with threadpool_limits(1):
            assert_same_model(fit(), ours, 0)
    # Conjugate gradients magnify rounding here, as they do stock's own when its rows are reordered.
    optimum = fit(tol=1e-10).coef_
    assert np.linalg.norm(ours.coef_ - optimum) < 2 * np.linalg.norm(stock.coef_ - optimum)


def test_classes_that_do_not_converge_get_stocks_draws():
    fit = problem(LinearSVC(dual=True, max_iter=8), "counts", "csr", 4, rows=8_000, classes=5)
    stock = fit()
    with on("native", only="LinearSVC"):
        assert_same_model(fit(), stock)
    assert stock.n_iter_ == 8


def test_a_search_over_c():
    X, signal = sparse.sample("tfidf")
    model = LogisticRegressionCV(Cs=[0.1, 1], cv=2, solver="liblinear", random_state=0)
    stock = clone(model).fit(X, classes_of(signal, 2))
    with on("native", only="LogisticRegressionCV"):
        assert_same_model(model.fit(X, classes_of(signal, 2)), stock, 1e-5)


@pytest.mark.parametrize(
    ("parameters", "reason"),
    [
        ({"multi_class": "crammer_singer"}, "Crammer"),
        ({"class_weight": {"a": 0}}, "zero"),
    ],
)
def test_what_runs_as_stock(parameters, reason):
    X, signal = sparse.sample("one_hot")
    with declined(reason):
        LinearSVC(dual=False, **parameters).fit(X, classes_of(signal, 3))


@pytest.mark.parametrize("parameters", [{"loss": "hinge", "dual": False}, {"penalty": "l1", "dual": True}])
def test_bad_parameters_get_stocks_error(parameters):
    fit = problem(LinearSVC(**parameters), "one_hot", "csr", 1)
    expected = outcome(fit)
    with eagerly():
        assert outcome(fit) == expected and expected[0]


@pytest.mark.parametrize("dual", [True, False])
def test_a_hashed_matrix_with_mostly_empty_columns(dual):
    X, signal = sparse.sample("tfidf", 600)
    X = type(X)((X.data, X.indices * 37, X.indptr), (600, 70_000))
    model, y = LinearSVC(dual=dual, C=0.01, random_state=0), classes_of(signal, 3)
    stock = clone(model).fit(X, y)
    with on("native", only="LinearSVC"):
        assert_same_model(model.fit(X, y), stock, 1e-7)
    assert model.coef_.strides == stock.coef_.strides


@given(seed=sparse.seeds, form=st.sampled_from(["csr", "full"]))
def test_the_l1_logistic_fit_reaches_a_tolerance_near_rounding(seed, form):
    fit = problem(BY_COORDINATE["logistic_l1"], "mixed", form, seed)
    with on("native", only="LogisticRegression"):
        assert fit(tol=1e-12, max_iter=1000).n_iter_ < 1000
