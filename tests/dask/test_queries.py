"""Predictions and transforms are lazy, and scores take one pass."""

import inspect

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from sklearnex_uxl import accelerated, profile
from tests import samples
from tests.comparison import assert_same, eagerly, outcome
from tests.dask.collections import Source, array, data_for, distributed, frame, in_pandas, label, unknown
from tests.table import ENTRIES

BY_ROW = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "score_samples", "transform"),
    *("mahalanobis", "kneighbors", "radius_neighbors", "kneighbors_graph", "radius_neighbors_graph"),
)

# The others' queries need all the rows at once, or are not accelerated.
IN_CHUNKS = [
    entry
    for entry in ENTRIES
    if not entry.name.startswith(("NMF", "MeanShift", "EllipticEnvelope", "MLP", "GaussianProcess"))
    and not entry.name.startswith(("Poisson", "Gamma", "Tweedie", "Huber"))
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("entry", IN_CHUNKS, ids=lambda entry: entry.name)
def test_every_estimator_answers_lazily_as_stock_does(entry):
    X, y = entry.data()
    model = entry.model().fit(X, y)
    for method in (name for name in {*BY_ROW, *entry.methods} - {"score"} if hasattr(model, name)):
        given = model.transform(X) if method == "inverse_transform" else X
        if method in ("aic", "bic") or "fit" in method:
            continue
        with distributed():
            lazy = getattr(model, method)(array(given, (200, 0, 100), 4))
        assert all(isinstance(part, da.Array) for part in (lazy if isinstance(lazy, tuple) else [lazy]))
        (found,), expected = dask.compute(lazy), getattr(model, method)(given)
        if method == "radius_neighbors":  # in no particular order
            found, expected = ([np.sort(row) for part in both for row in part] for both in (found, expected))
        assert_same(found, expected, 1e-7, method)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "entry",
    [e for e in IN_CHUNKS if hasattr(e.template, "score") and "Dirichlet" not in e.name],
    ids=lambda e: e.name,
)
def test_every_score_is_stocks(entry):
    X, y = entry.data()
    model = entry.model().fit(in_pandas(X), y)
    weights = samples.weights(len(X)) * (np.arange(len(X)) > 99)
    takes_weights = "sample_weight" in inspect.signature(model.score).parameters
    for options in [{}, {"sample_weight": weights}][: 1 + takes_weights]:
        expected = model.score(in_pandas(X), y, **options)
        with eagerly() as report:
            found = model.score(frame(X, (100, 0, 200)), array(y), **options)
        assert report.calls[-1].backend == "dask"
        assert found == pytest.approx(expected, rel=1e-9)


def test_information_criteria():
    X = samples.blobs()[0]
    model = GaussianMixture(3, random_state=0).fit(X)
    with accelerated():
        found = model.aic(unknown(X)), model.bic(unknown(X))
    assert found == pytest.approx((model.aic(X), model.bic(X)), rel=1e-12)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (StandardScaler(), "fit_transform"),
        (PCA(3, whiten=True), "fit_transform"),
        (PCA(2, svd_solver="randomized", iterated_power=0, n_oversamples=1, random_state=0), "fit_transform"),
        (KMeans(3, random_state=0), "fit_transform"),
        (KMeans(3, random_state=0), "fit_predict"),
        (GaussianMixture(3, random_state=0), "fit_predict"),
    ],
)
def test_fit_and_answer_in_one_call(model, method):
    X = samples.blobs()[0]
    with distributed() as report:
        lazy = getattr(clone(model), method)(X=array(X))
    assert len(report.calls) == (2 if isinstance(model, StandardScaler) else 1)
    assert lazy.chunks[0] == array(X).chunks[0]
    assert_same(lazy.compute(), getattr(clone(model), method)(X))


@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize("last", [Ridge(), LogisticRegression(), KMeans(3, random_state=0)], ids=label)
def test_a_pipeline_stays_lazy(last, output):
    X, y = data_for(last)
    source = Source(X, y)
    lazy_X, lazy_y = source.frames()
    pipeline = make_pipeline(StandardScaler(), PCA(4), last).set_output(transform=output)
    stock = clone(pipeline).fit(in_pandas(X), y)
    with eagerly() as report:
        ours = clone(pipeline).fit(lazy_X, lazy_y)
        reads = source.reads.copy()
        lazy = ours.predict(lazy_X)
    assert source.reads == reads
    assert [call.backend for call in report.calls if "fit" in call.method] == ["dask"] * 3
    assert not [call for call in report.calls if call.reason]  # the chunks' own calls too
    if isinstance(last, Ridge):
        assert set(reads.values()) == {3}
    expected = stock.predict(in_pandas(X))
    assert_same(lazy.compute(), expected.astype(object) if is_classifier(last) else expected)
    with accelerated():
        assert ours.score(lazy_X, lazy_y) == pytest.approx(stock.score(in_pandas(X), y))


@pytest.mark.parametrize("form", ["frame", "array"])
def test_pandas_output_is_a_lazy_frame_with_stocks_index_and_names(form):
    X = samples.blobs()[0]
    if form == "frame":
        X = in_pandas(X).set_axis(np.arange(len(X))[::-1] * 2)
    with sklearn.config_context(transform_output="pandas"):
        expected = PCA(2).fit_transform(X)
        with distributed():
            lazy = PCA(2).fit_transform((frame if form == "frame" else array)(X))
    assert isinstance(lazy, dd.DataFrame)
    pd.testing.assert_frame_equal(lazy.compute(), expected)
    pd.testing.assert_series_equal(lazy["pca1"].compute(), expected["pca1"])


def test_a_lazy_result_keeps_the_model_of_its_call_and_is_accelerated_later():
    X, y = data_for(LinearRegression())
    model = LinearRegression().fit(X, y)
    expected = model.predict(X)
    with distributed():
        lazy = model.predict(array(X, 100))
    model.fit(X, -y)
    with profile() as report:
        assert_same(lazy.compute(), expected)
    assert [call.reason for call in report.calls] == [None] * 3


def test_a_scaler_never_changes_chunks_in_place():
    X = samples.blobs()[0]
    held = array(X.copy()).persist()
    with distributed():
        results = [
            MinMaxScaler(copy=False).fit_transform(held),
            StandardScaler().fit(held).transform(held, False),
        ]
    dask.compute(*results)
    assert_same(held.compute(), X, 0)


def test_sparse_chunks_are_transformed():
    X = sparse.csr_matrix(samples.blobs()[0].clip(0))
    model = TruncatedSVD(2).fit(X)
    with distributed():
        lazy = model.inverse_transform(
            model.transform(array(X.toarray(), 100, 4).map_blocks(sparse.csr_matrix))
        )
    assert_same(lazy.compute(), model.inverse_transform(model.transform(X)))


def test_the_form_of_x_gets_stocks_errors_and_warnings_at_once():
    X, y = data_for(Ridge())
    named, nameless = Ridge().fit(in_pandas(X), y), Ridge().fit(X, y)
    cases = [(Ridge(), X), (nameless, X[:, :3]), (named, X), (nameless, in_pandas(X))]
    for model, given in [*cases, (named, in_pandas(X).iloc[:, ::-1])]:
        expected = outcome(lambda: model.predict(given))  # noqa: B023
        with accelerated():
            lazy = (frame if hasattr(given, "iloc") else array)(given)
            assert outcome(lambda: model.predict(lazy)) == expected != (None, set())  # noqa: B023


def test_a_subclass_that_wraps_a_method_does_so_once():
    class Doubling(StandardScaler):
        def transform(self, X):
            return 2 * super().transform(X)

    X = samples.blobs()[0]
    with distributed():
        lazy = Doubling().fit_transform(array(X))
    assert_same(lazy.compute(), Doubling().fit_transform(X))


def test_a_search_over_an_array_fits_and_scores_in_chunks():
    X, y = data_for(Ridge())
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 100.0]}, cv=2, error_score="raise")
    with eagerly() as report:
        ours = clone(search).fit(array(X, 100), y)
    assert {call.backend for call in report.calls if call.method in ("fit", "score")} == {"dask"}
    assert_same(ours.cv_results_["mean_test_score"], search.fit(X, y).cv_results_["mean_test_score"])
