"""SAG, SAGA, and L-BFGS on many coefficients."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize
from sklearn.base import clone
from sklearn.linear_model import LogisticRegressionCV

from sklearnex_uxl.estimators.linear_model import lbfgs
from tests import sparse
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.estimators.test_liblinear import classes_of, logistic

pytestmark = pytest.mark.filterwarnings("ignore")


def fitting(model, kind, form="csr", classes=3, seed=0, rows=150):
    X, signal = sparse.sample(kind, rows, seed)
    X = X.toarray()[:, :200] if form == "dense" else sparse.STORAGES[form](X)
    weights = np.random.default_rng(seed).choice([0, 1, 1, 2.5], rows) if seed % 2 else None
    return lambda own=None: (own or clone(model)).fit(X, classes_of(signal, classes), sample_weight=weights)


@pytest.mark.parametrize(("solver", "l1_ratio"), [("sag", 0), ("saga", 0), ("saga", 0.5), ("saga", 1)])
@given(
    kind=sparse.kinds,
    form=st.sampled_from(["dense", "csr", "explicit_zeros", "duplicates", "unsorted"]),
    classes=st.sampled_from([2, 3, 4, 13]),
    seed=sparse.seeds,
    C=st.sampled_from([0.1, 1, 100]),
)
def test_sag_takes_stocks_steps(solver, l1_ratio, kind, form, classes, seed, C):
    model = logistic(
        l1_ratio, solver=solver, C=C, max_iter=6, tol=0.05, fit_intercept=seed % 3 > 0, random_state=seed
    )
    fit = fitting(model, kind, form, classes, seed)
    stock = fit()
    with on("native", only="LogisticRegression"):
        assert_same_model(fit(), stock, 1e-8)


@pytest.mark.parametrize("l1_ratio", [0, 1])
@pytest.mark.parametrize("classes", [2, 9])
def test_saga_on_float32(l1_ratio, classes):
    fit = fitting(
        logistic(l1_ratio, solver="saga", C=5, max_iter=10, random_state=0), "tfidf", "float32", classes
    )
    stock = fit()
    with on("native", only="LogisticRegression"):
        assert_same_model(fit(), stock, 1e-3)


@pytest.mark.parametrize("form", ["dense", "csr"])
@pytest.mark.parametrize("l1_ratio", [0, 0.01])
def test_a_penalty_that_rescales_within_an_epoch(form, l1_ratio):
    for solver in ("saga", "sag")[: 1 + (not l1_ratio)]:
        fit = fitting(logistic(l1_ratio, solver=solver, C=1e-3, max_iter=4, random_state=0), "mixed", form)
        stock = fit()
        with eagerly() if l1_ratio else on("native", only="LogisticRegression"):
            assert_same_model(fit(), stock, 1e-8)


def test_saga_goes_on_from_its_state_and_advances_a_generator_as_stock_does():
    def action():
        source = np.random.RandomState(0)
        model = logistic(solver="saga", max_iter=3, warm_start=True, random_state=source)
        search = LogisticRegressionCV(Cs=3, cv=2, solver="saga", max_iter=3, random_state=0)
        fit = fitting(model, "counts")
        return fit(fit(model)).coef_, fit(search), source.random()

    expected = action()
    with on("native", only="LogisticRegressionCV"):
        assert_same(action(), expected, 1e-8)


@pytest.mark.parametrize("classes", [3, 12])
@pytest.mark.parametrize("parameters", [{}, {"max_iter": 4}, {"tol": 1e-7, "C": 30}, {"tol": 9}], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_lbfgs_on_many_coefficients_takes_scipys_steps(classes, parameters, seed):
    fit = fitting(logistic(**parameters), "tfidf", classes=classes, seed=seed, rows=400)
    stock, (error, warned) = fit(), outcome(fit)
    with (
        on("native", only="LogisticRegression"),
        mock.patch.object(lbfgs, "_descend", wraps=lbfgs._descend) as ours,
    ):
        assert_same_model(fit(), stock, 1e-6)
        assert outcome(fit) == (error, {each for each in warned if "iprint" not in each[1]})
    assert ours.call_count == 2


def test_lbfgs_on_float32_and_from_a_warm_start():
    def action():
        model = logistic(warm_start=True, max_iter=5)
        fit = fitting(model, "tfidf", "float32", 5)
        return fit(fit(model))

    expected = action()
    with on("native", only="LogisticRegression"):
        assert_same_model(action(), expected, 1e-3)


def test_a_minimiser_that_the_program_has_wrapped_is_called():
    fit = fitting(logistic(), "tfidf", classes=12)
    with (
        on("native", only="LogisticRegression"),
        mock.patch.object(optimize, "minimize", wraps=optimize.minimize) as own,
    ):
        fit()
    assert own.call_count == 1


def test_saga_shrinks_a_start_in_columns_that_are_now_empty():
    def action():
        model = logistic(solver="saga", max_iter=3, warm_start=True, random_state=0)
        return fitting(model, "counts", seed=2)(fitting(model, "counts")(model))

    expected = action()
    with on("native", only="LogisticRegression"):
        assert_same_model(action(), expected, 1e-8)
