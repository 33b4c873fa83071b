"""The estimators that scikit-learn lacks, against NumPy and stock's whole fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.covariance import EmpiricalCovariance
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearnex_uxl import config_context, profile
from sklearnex_uxl.estimators.incremental.covariance import IncrementalEmpiricalCovariance
from sklearnex_uxl.estimators.incremental.linear import IncrementalLinearRegression, IncrementalRidge
from sklearnex_uxl.estimators.incremental.statistics import BasicStatistics, IncrementalBasicStatistics
from sklearnex_uxl.patching import state
from tests.comparison import assert_same
from tests.devices.places import STRICT
from tests.subprocesses import in_fresh_python

_source = np.random.default_rng(0)
# A timestamp, a count, a constant, tiny units, and a full set of dummies.
X = np.column_stack(
    [
        1.7e9 + np.arange(300) * 60.0,
        _source.poisson(3, 300),
        np.full(300, 7.0),
        _source.normal(size=300) / 100,
        np.eye(3)[_source.integers(3, size=300)],
    ]
)
Y = X[:, [1, 4]] * 2 + X[:, [3, 3]] * 50 + _source.normal(size=(300, 2))
LEARNERS = [
    IncrementalBasicStatistics(),
    IncrementalEmpiricalCovariance(),
    IncrementalLinearRegression(),
    IncrementalRidge(alpha=3.0),
]
every_learner = pytest.mark.parametrize("model", LEARNERS, ids=lambda model: type(model).__name__)


@pytest.fixture(autouse=True)
def leaving_stock_unhooked(monkeypatch):
    """Unpickling imports the public module, which would hook scikit-learn for the tests that follow."""
    monkeypatch.setattr(state, "add_drop_in", lambda *args: None)


def targets(model, y=Y):
    return (y,) * hasattr(model, "predict")


def assert_fitted(model):
    if isinstance(model, IncrementalBasicStatistics):
        expected = {"mean_": X.mean(axis=0), "variance_": X.var(axis=0, ddof=1), "min_": X.min(axis=0)}
    elif isinstance(model, IncrementalEmpiricalCovariance):
        expected = {name: vars(EmpiricalCovariance().fit(X))[name] for name in ("location_", "covariance_")}
    else:
        stock = Ridge(model.alpha, solver="svd").fit(X, Y) if model.alpha else None
        offsets = X - X.mean(axis=0)
        expected = {"coef_": stock.coef_ if stock else np.linalg.lstsq(offsets, Y, rcond=1e-10)[0].T}
        assert np.allclose(model.predict(X), offsets @ expected["coef_"].T + Y.mean(axis=0), atol=1e-6)
    for name, value in expected.items():
        np.testing.assert_allclose(getattr(model, name), value, rtol=1e-6, atol=1e-8, err_msg=name)
    assert model.n_samples_seen_ == len(X)


@parametrize_with_checks([BasicStatistics(), *LEARNERS])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_learner
@pytest.mark.parametrize("backend", ["native", "onedal", "sklearn"])
@given(cuts=st.sets(st.integers(1, 299), max_size=4))
def test_any_batches_give_the_whole_fit(model, backend, cuts):
    model = clone(model)
    with config_context(backend=backend), profile() as report:
        for rows in np.split(np.arange(300), sorted(cuts)):
            model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], *targets(model, Y[rows]))))
    assert {call.backend for call in report.calls} == {backend}
    assert_fitted(model)
    assert_fitted(model.fit(X, *targets(model)))


@every_learner
def test_a_batch_can_be_on_a_device(model):
    model = clone(model).partial_fit(X[:100], *targets(model, Y[:100]))
    with config_context(policy="always"), profile() as report:
        model.partial_fit(STRICT.array(X[100:]), *targets(model, STRICT.array(Y[100:])))
    assert [call.backend for call in report.calls] == ["array_api"]
    assert_fitted(model)


@in_fresh_python()
def test_a_batch_can_be_a_dask_collection():
    import sklearnex_uxl
    from tests.dask.collections import array

    for model in LEARNERS:
        model = pickle.loads(pickle.dumps(model)).partial_fit(X[:100], *targets(model, Y[:100]))
        with config_context(policy="always"), profile() as report:
            model.partial_fit(array(X[100:], (90, 0, 1, 109)), *targets(model, array(Y[100:], 50)))
        assert [call.backend for call in report.calls] == ["dask"]
        assert_fitted(model)
    assert_same(model.predict(array(X)).compute(), model.predict(X))
    weights = np.arange(300.0) % 4
    with config_context(policy="always"):
        found = sklearnex_uxl.basic_statistics.BasicStatistics().fit(array(X), sample_weight=array(weights))
    assert_same(found.sum_, weights @ X)


@every_learner
@pytest.mark.parametrize("fault", ["nan", "infinity", "columns", "names"])
def test_a_bad_batch_raises_and_leaves_the_model_as_it_was(model, fault):
    frame = pd.DataFrame(X).add_prefix("x")
    model = clone(model).partial_fit(frame[:100], *targets(model, Y[:100]))
    bad = {
        "nan": frame.replace(7.0, np.nan),
        "infinity": frame.replace(7.0, np.inf),
        "columns": frame.iloc[:, :3],
        "names": frame.add_prefix("other"),
    }[fault]
    with pytest.raises(ValueError, match=r"NaN|infinity|feature names"):
        model.partial_fit(bad, *targets(model))
    model.partial_fit(frame[100:], *targets(model, Y[100:]))
    del model.feature_names_in_
    assert_fitted(model)


def test_sparse_statistics_and_a_choice_of_them():
    model = BasicStatistics(["max", "variance"]).fit(sparse.csr_array(X[:, 4:].astype(np.float32)))
    assert_same(model.variance_, X[:, 4:].var(axis=0, ddof=1).astype(np.float32), 1e-6)
    assert model.max_.tolist() == [1, 1, 1] and not hasattr(model, "mean_")
    with pytest.raises(ValueError, match="'median' is not a statistic"):
        BasicStatistics(["median"]).fit(X)


def test_fewer_rows_than_columns_give_the_shortest_solution():
    rows, y = _source.normal(size=(4, 9)), np.arange(4.0)
    assert_same(IncrementalLinearRegression().fit(rows, y).coef_, LinearRegression().fit(rows, y).coef_)


def test_the_number_of_targets_cannot_change():
    with pytest.raises(ValueError, match="y must have 2 column"):
        IncrementalRidge().partial_fit(X, Y).partial_fit(X, Y[:, 0])


@every_learner
def test_what_is_saved_is_the_public_name_and_plain_values(model):
    saved = pickle.dumps(clone(model).fit(X, *targets(model)))
    assert saved.count(b"sklearnex_uxl") == 1 and b"estimators" not in saved


@pytest.mark.parametrize("backend", ["native", "sklearn"])
@pytest.mark.parametrize(
    "columns",
    [
        np.c_[X[:, 0] + X[:, 3], (X[:, 0] + X[:, 3]) / 86_400],
        np.c_[X[:, 1], (X[:, 1] + 0.3) - X[:, 1]],
        np.c_[X[:, 1], np.full(300, 0.1)],
        np.c_[X[:, 3] * 500, X[:, 3] * 500 + 273.15].astype(np.float32),
    ],
    ids=["seconds and days", "a computed constant", "a constant", "Celsius and kelvin"],
)
def test_what_differs_only_by_rounding_is_not_fitted(backend, columns):
    with config_context(backend=backend):
        model = IncrementalLinearRegression().partial_fit(columns[:90], Y[:90, 0])
        model.partial_fit(columns[90:], Y[90:, 0])
    alone = LinearRegression().fit(columns[:, :1], Y[:, 0])
    assert np.abs(model.coef_).max() <= 1.001 * abs(alone.coef_[0])
    np.testing.assert_allclose(model.predict(columns), alone.predict(columns[:, :1]), atol=1e-3)
