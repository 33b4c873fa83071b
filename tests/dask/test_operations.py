"""An estimator's ordinary code on chunks: what the stand-in serves, and what it refuses."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import clone
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import validation

from sklearnex_uxl import accelerated
from sklearnex_uxl.data.dask import memory
from sklearnex_uxl.estimators.feature_selection import variance_threshold
from sklearnex_uxl.operations.kmeans import squared_distance_to_centre
from sklearnex_uxl.operations.moments import column_moments, moments, project
from sklearnex_uxl.operations.neighbours import build_tree
from tests import samples
from tests.comparison import assert_same, assert_same_model, eagerly, on
from tests.dask.collections import Source, array, data_for, distributed, frame, unknown

X, LABELS = samples.blobs()
STEPS = {
    "a reduction with weights in memory": lambda X: (
        moments(X, None, LABELS + 1.0, centre=True, in_double=True).mean
    ),
    "a reduction of a row-wise result": lambda X: (
        column_moments(project(X, None, np.eye(6)[:2], None), None).mean
    ),
    "a row-wise step with labels in memory": lambda X: squared_distance_to_centre(
        X, np.zeros(6), np.eye(6), LABELS.astype(np.int32)
    ).sum(),
    "arithmetic and a sum": lambda X: np.square(X - np.arange(6)).sum(axis=0),
    "some rows": lambda X: X[np.array([299, 0, 101, -1])],
}


def with_step(monkeypatch, step):
    """VarianceThreshold's fit takes the step too. Returns the list of its results."""
    results = []
    monkeypatch.setattr(
        variance_threshold,
        "column_moments",
        lambda X, weights: results.append(step(X)) or column_moments(X, weights),
    )
    return results


@pytest.mark.parametrize("form", [array, unknown, frame])
@pytest.mark.parametrize("step", STEPS)
def test_a_step_gives_what_it_gives_in_memory(monkeypatch, step, form):
    results = with_step(monkeypatch, STEPS[step])
    with on("native"):
        VarianceThreshold().fit(X)
    with distributed():
        VarianceThreshold().fit(form(X))
    assert_same(results[1], results[0])


@pytest.mark.parametrize(
    "step", [np.asarray, lambda X: X.T, lambda X: X[:10], lambda X: X @ np.eye(6), lambda X: build_tree(X, 2)]
)
def test_any_other_use_gathers_a_small_collection_and_refuses_a_large_one(monkeypatch, step):
    results, model = with_step(monkeypatch, step), VarianceThreshold()
    with accelerated(), pytest.raises(TypeError, match="cannot be distributed"):
        model.fit(array(X))
    assert not results and vars(model) == vars(VarianceThreshold())
    monkeypatch.setattr(memory, "spare", lambda: 2**30)
    with eagerly() as report:
        model.fit(array(X))
    assert [call.backend for call in report.calls] == ["native"]
    assert_same_model(model, VarianceThreshold().fit(X))


@pytest.mark.parametrize("model", [LogisticRegression(), MinMaxScaler(), StandardScaler()], ids=str)
def test_stock_validates_no_rows_but_the_real_ones(monkeypatch, model):
    X, y = data_for(model)
    convert, seen = validation._asarray_with_order, []
    source = Source(X, y)
    monkeypatch.setattr("sklearnex_uxl.patching.state.Patching.unknown_code", lambda *args, **kwargs: None)
    monkeypatch.setattr("sklearnex_uxl.patching.shortcuts._known", lambda function: None)
    monkeypatch.setattr(
        validation, "_asarray_with_order", lambda *a, **k: seen.append(convert(*a, **k)) or seen[-1]
    )
    with distributed():
        model.fit(*source.frames())
    rows = {tuple(row) for matrix in seen if matrix.shape[1:] == X.shape[1:] for row in matrix}
    assert rows == set(map(tuple, X))


def test_a_refused_batch_leaves_the_scaler_as_it_was():
    ours, stock = (StandardScaler().fit(np.where(X > 9, np.nan, X)) for _ in range(2))
    with accelerated(), pytest.raises(ValueError, match="infinity"):
        ours.partial_fit(array(np.where(X > 9, np.inf, X)))
    assert_same_model(ours, stock, 0)


@pytest.mark.parametrize("model", [LinearRegression(), LedoitWolf(), PCA(), StandardScaler()], ids=str)
def test_floats_in_a_column_that_dask_calls_integer_are_not_cut(model):
    rows = pd.DataFrame({"key": np.arange(300) % 10, "count": LABELS, "y": X[:, 0]})
    flags = pd.DataFrame({"key": range(5), "flag": [0, 1, 0, 1, 0]})
    joined = dd.from_pandas(rows, npartitions=4).merge(flags, how="left").fillna(0.9)
    whole = joined.compute()
    assert (joined.dtypes["flag"], whole.dtypes["flag"]) == (np.int64, np.float64)
    with distributed():
        ours = clone(model).fit(joined[["count", "flag"]], joined["y"])
    assert_same_model(ours, clone(model).fit(whole[["count", "flag"]], whole["y"]))


def test_a_subclass_that_fits_through_its_parent_is_distributed():
    class Logged(StandardScaler):
        def fit(self, X, y=None):
            return super().fit(X, y)

        def fit_transform(self, X, y=None):
            return super().fit_transform(X, y)

    with distributed():
        ours = Logged().fit(array(X))
    assert_same(ours.scale_, StandardScaler().fit(X).scale_)
