"""What is read, how often, what comes back, and the errors of calls that cannot be distributed."""

import pickle

import dask
import dask.array as da
import numpy as np
import pytest
from dask.callbacks import Callback
from dask.sizeof import sizeof
from scipy import sparse
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, IncrementalPCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import ARDRegression, Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import get_tags, validation

from sklearnex_uxl import accelerated, config_context, explain
from tests import samples, subprocesses
from tests.comparison import assert_same, outcome
from tests.dask.collections import (
    FITTED,
    ONE_PASS,
    Source,
    array,
    data_for,
    distributed,
    frame,
    label,
    unknown,
)
from tests.table import ENTRIES


@pytest.mark.parametrize("model", ONE_PASS, ids=label)
def test_one_pass_even_where_the_lengths_are_unknown(model):
    source = Source(*data_for(model))
    with distributed():
        clone(model).fit(*source.frames())
    assert list(source.reads.values()) == [1] * 6


@pytest.mark.parametrize("model", FITTED, ids=label)
def test_no_task_holds_more_than_a_chunk_and_only_sums_come_back(model):
    X, y = data_for(model, rows=40_000)
    largest, returned = [0], []

    def scheduler(graph, keys):
        found = dask.get(graph, keys)
        returned.append(len(pickle.dumps(found)))
        return found

    def weigh(key, result, *rest):
        largest[0] = max(largest[0], sizeof(result))

    with dask.config.set(scheduler=scheduler), Callback(posttask=weigh), distributed():
        clone(model).fit(array(X, 5000, 2), array(y, 7000))
    assert 0 < largest[0] <= 1.01 * X[:5000].nbytes
    if isinstance(model, KMeans):
        assert returned.pop() < 4 * len(X) + 5000  # the labels
    assert max(returned) < 5000


class Overriding(LinearRegression):
    def _set_intercept(self, *args):
        super()._set_intercept(*args)


class Frozen(GaussianMixture):
    def _m_step(self, *args, **kwargs):
        pass


REFUSED = [
    *(entry.template for entry in ENTRIES if entry.name not in {type(model).__name__ for model in FITTED}),
    LogisticRegression(solver="saga"),
    Ridge(solver="sag"),
    Ridge(positive=True),
    Lasso(0.0),
    PCA(2, svd_solver="arpack"),
    KMeans(2, init=lambda X, count, random_state: X[:count]),
    Overriding(),
    Frozen(),
]


@pytest.mark.parametrize("model", REFUSED, ids=lambda model: type(model).__name__)
def test_what_cannot_be_distributed_says_so_before_reading(model):
    source, model = Source(*data_for(model)), clone(model)
    X, y = source.frames()
    before = dict(vars(model))
    methods = [name for name in ("fit", "fit_transform", "fit_predict") if hasattr(model, name)]
    for method in methods + ["partial_fit"] * isinstance(model, IncrementalPCA):
        with accelerated(), pytest.raises(TypeError, match=rf"{type(model).__name__}\.\w+ cannot be distrib"):
            getattr(model, method)(X, y)
    assert "cannot be distributed" in explain(model, X, y).reason
    assert not source.reads
    assert vars(model) == before


def test_forms_that_cannot_be_distributed():
    X = array(samples.blobs()[0], 100)
    with accelerated():
        with pytest.raises(TypeError, match="sparse chunks"):
            PCA().fit(X.map_blocks(sparse.csr_matrix))
        with pytest.raises(TypeError, match="number of columns is unknown"):
            PCA().fit(X[:, X[0] > 0])
        with pytest.raises(TypeError, match="set_output"):
            PCA().set_output(transform="polars").fit_transform(X)


def test_explain_reads_nothing():
    source = Source(*data_for(Ridge()))
    for model, method in [(Ridge(), "fit"), (RandomForestRegressor(), "predict"), (Ridge(), "score")]:
        record = explain(model, *source.frames(), method=method)
        assert (record.backend, record.method, record.reason) == ("dask", method, None)
    assert not source.reads


def test_an_estimator_that_is_not_patched_warns_before_it_gathers(monkeypatch):
    monkeypatch.undo()
    source, stock_check = Source(*data_for(Ridge())), validation.check_array
    X, y = source.frames()
    X, y = X.to_dask_array(lengths=True), y.compute()
    source.reads.clear()
    with (
        accelerated(),
        config_context(strict=True),
        pytest.raises(RuntimeError, match="ARDRegression cannot be"),
    ):
        ARDRegression().fit(X, y)
    assert not source.reads
    with accelerated(), pytest.warns(UserWarning, match="ARDRegression cannot be distributed"):
        ARDRegression().fit(X, y)
    assert validation.check_array is stock_check


@pytest.mark.filterwarnings("error")
def test_asking_for_stock_by_name_lets_it_gather(monkeypatch):
    monkeypatch.undo()
    X, y = data_for(Ridge())
    model = RandomForestRegressor(2, random_state=0)
    with accelerated(), config_context(backend="sklearn"):
        found = clone(model).fit(array(X), array(y)).predict(array(X))
    assert_same(found, model.fit(X, y).predict(X))


def _assert_stocks_error(model, chunked, whole):
    expected, model = outcome(lambda: clone(model).fit(*whole))[0], clone(model)
    before = dict(vars(model))
    with accelerated():
        assert outcome(lambda: model.fit(*chunked))[0] == expected
    assert expected is not None
    assert vars(model).keys() == before.keys()


@pytest.mark.parametrize("model", FITTED, ids=label)
def test_a_bad_value_in_one_chunk_gets_stocks_error(model):
    X, y = data_for(model)
    for value in (np.inf,) if get_tags(model).input_tags.allow_nan else (np.nan, -np.inf):
        X[102, 3] = value
        _assert_stocks_error(model, (array(X.copy()), array(y)), (X, y))


def _with(values, row, value):
    values = values.copy()
    values[row] = value
    return values


_X, _Y = data_for(Ridge())
_ONES = np.ones(len(_X))
BAD = {
    "nan_target": (Ridge(), _X, _with(_Y, 200, np.nan)),
    "nan_label": (LogisticRegression(), _X, _with(np.sign(_Y), 200, np.nan)),
    "continuous_labels": (LogisticRegression(), _X, _Y),
    "one_class": (LogisticRegression(), _X, _ONES),
    "two_label_columns": (LogisticRegression(), _X, np.ones((300, 2))),
    "unknown_class_weight": (LogisticRegression(class_weight={5: 1.0}), _X, np.sign(_Y)),
    "no_y": (LinearRegression(), _X, None),
    "short_y": (LinearRegression(), _X, _Y[:-1]),
    "short_weights": (LinearRegression(), _X, _Y, _ONES[:-1]),
    "nan_weight": (Ridge(), _X, _Y, _with(_ONES, 200, np.nan)),
    "negative_weight": (LinearRegression(), _X, _Y, _with(_ONES, 200, -1)),
    "nan_without_weight": (Ridge(), _with(_X, 9, np.nan), _Y, _with(_ONES, slice(100), 0)),
    "too_many_penalties": (Ridge(np.ones(2)), _X, _Y),
    "no_rows": (StandardScaler(), _X[:0]),
    "too_many_components": (PCA(7), _X),
    "too_many_clusters": (KMeans(301), _X),
    "centres_of_another_shape": (KMeans(2, init=np.ones((2, 3))), _X),
    "singular_component": (GaussianMixture(reg_covar=0), _X * [1, 1, 1, 1, 1, 0]),
    "empty_range": (MinMaxScaler((1, 0)), _X),
    "invalid_parameter": (Ridge(-1.0), _X, _Y),
}


@pytest.mark.parametrize("case", BAD)
def test_bad_input_gets_stocks_error(case):
    model, *whole = BAD[case]
    if case == "two_label_columns":  # the message has the number of rows
        with accelerated(), pytest.raises(ValueError, match="y should be a 1d array"):
            model.fit(*map(array, whole))
    else:
        _assert_stocks_error(model, [unknown(part, 100) for part in whole], whole)


def test_text_in_a_frame_gets_stocks_error():
    X = Source(_X, None)._whole.assign(y="oak")
    _assert_stocks_error(PCA(), (frame(X),), (X,))


def test_a_score_without_y_raises():
    model = Ridge().fit(_X, _Y)
    with accelerated(), pytest.raises(ValueError, match="y is None"):
        model.score(array(_X), None)


def test_weights_that_are_all_zero_raise():
    with accelerated(), pytest.raises(ValueError, match="zero"):
        Ridge().fit(array(_X), array(_Y), array(0 * _ONES))


def test_chunks_that_are_not_as_long_as_stated_raise():
    X = array(_X, 100).map_blocks(lambda chunk: chunk[1:], dtype=float)
    with accelerated(), pytest.raises(ValueError, match="numbers of rows"):
        PCA().fit(X)


def test_an_in_memory_x_decides(monkeypatch):
    monkeypatch.undo()
    with accelerated(), pytest.warns(UserWarning, match="gathers"):
        assert_same(Ridge().fit(_X, da.from_array(_Y)).coef_, Ridge().fit(_X, _Y).coef_)


def test_a_program_without_dask_never_imports_it():
    code = (
        "import sys, pandas, sklearnex_uxl as s; s.patch_sklearn(); s.set_config(policy='always');"
        "from sklearn.decomposition import PCA; PCA().fit_transform(pandas.DataFrame([[1., 2], [3, 5]]));"
        "assert not {'dask', 'distributed'} & set(sys.modules)"
    )
    subprocesses.python("-c", code)
