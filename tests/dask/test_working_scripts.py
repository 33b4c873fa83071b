"""What runs under stock, which gathers every collection, runs with the patch too."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.cluster import DBSCAN, KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.backends import installation
from sklearnex_uxl.data.dask import memory
from tests import samples
from tests.comparison import assert_same, assert_same_model, on
from tests.dask.collections import FITTED, Source, array, data_for, distributed, frame, in_pandas, label
from tests.subprocesses import in_fresh_python

X, LABELS = samples.blobs(300)
FOREST = RandomForestClassifier(3, random_state=0)


@pytest.fixture(autouse=True)
def no_spare_memory():
    """Here a small collection is one."""


def test_a_huge_array_is_refused_unread():
    X = da.ones((10**12, 6), chunks=(10**9, 6)).map_blocks(pytest.fail, meta=np.ones((0, 0)))
    with accelerated(), pytest.raises(TypeError, match="cannot be distributed"):
        DBSCAN().fit(X)
    assert "would raise" in explain(DBSCAN(), X).reason


def test_a_small_frame_that_cannot_be_distributed_is_read_once_and_accelerated():
    source = Source(X, LABELS)
    with on("native", only="RandomForestClassifier"):
        ours = clone(FOREST).fit(*source.frames())
    assert list(source.reads.values()) == [1] * 6
    assert_same_model(ours, clone(FOREST).fit(in_pandas(X), LABELS))


def test_uneven_chunks_weights_and_a_result_for_each_row_are_gathered_too():
    weights = np.arange(300) % 3 + 1.0
    with on("native"):
        found = DBSCAN(2.0).fit_predict(frame(X), sample_weight=array(weights, 70))
    assert_same(found, DBSCAN(2.0).fit_predict(X, sample_weight=weights))


def test_a_chunk_that_is_larger_than_its_share_is_gathered_if_all_fit(monkeypatch):
    monkeypatch.setattr(memory, "spare", lambda: 2 * X.nbytes)
    with on("native", only="RandomForestClassifier"):
        ours = clone(FOREST).fit(frame(X, (1, 297, 1, 1)), LABELS)
    assert_same_model(ours, clone(FOREST).fit(in_pandas(X), LABELS))


def test_a_large_frame_is_refused_after_its_first_chunk(monkeypatch):
    monkeypatch.setattr(memory, "spare", lambda: X.nbytes // 2)
    source = Source(X, LABELS)
    with accelerated(), pytest.raises(TypeError, match="cannot be distributed"):
        clone(FOREST).fit(*source.frames())
    assert source.reads == {0: 1}


@pytest.mark.parametrize(("spare", "gathers"), [(2**30, True), (1000, False)])
def test_an_iterative_fit_is_distributed_only_if_it_is_large(monkeypatch, spare, gathers):
    monkeypatch.setattr(memory, "spare", lambda: spare)
    source = Source(X, LABELS)
    with accelerated(), profile() as report:
        ours = LogisticRegression().fit(*source.frames())
        explained = explain(ours, array(X), array(LABELS))
    assert (max(source.reads.values()) == 1) == (report.calls[-1].backend != "dask") == gathers
    assert ("gathered" in str(explained)) == (explained.backend != "dask") == gathers
    assert_same_model(ours, LogisticRegression().fit(in_pandas(X), LABELS), 1e-4)


def test_explain_gives_both_ways_where_only_reading_would_tell():
    source = Source(X, LABELS)
    reason = explain(FOREST, *source.frames()).reason
    assert "gathered if" in reason and "cannot be distributed" in reason
    assert "gathered if" in explain(KMeans(), *source.frames()).reason
    assert not source.reads


def test_a_gathered_fit_still_answers_lazily():
    with accelerated():
        found = KMeans(3, random_state=0).fit_predict(array(X))
        assert_same(found.compute(), KMeans(3, random_state=0).fit_predict(X))


@pytest.mark.parametrize("metric", [metrics.accuracy_score, metrics.r2_score, metrics.confusion_matrix])
def test_a_metric_takes_a_lazy_prediction(monkeypatch, metric):
    monkeypatch.undo()
    model = LogisticRegression().fit(in_pandas(X), LABELS)
    with distributed():
        predicted = model.predict(frame(X))
    with accelerated():
        found = metric(frame(LABELS), predicted)
    assert_same(found, metric(LABELS, model.predict(in_pandas(X))))


@pytest.mark.filterwarnings("ignore:.*cannot be distributed")
@pytest.mark.parametrize(
    "model",
    [
        OneVsRestClassifier(LogisticRegression()),
        CalibratedClassifierCV(LogisticRegression()),
        StackingClassifier([("one", LogisticRegression()), ("two", FOREST)]),
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
        make_pipeline(make_union(PCA(2), StandardScaler()), Ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_meta_estimator_predicts_for_a_frame(monkeypatch, model):
    monkeypatch.undo()
    model = clone(model).fit(in_pandas(X), LABELS)
    with accelerated(), profile() as report:
        found = np.asarray(model.predict(frame(X)))
    assert "dask" in {call.backend for call in report.calls}
    assert_same(found, model.predict(in_pandas(X)))


def merged(**options):
    left = dd.from_pandas(in_pandas(X).assign(y=X.sum(axis=1), key=np.arange(300) % 50), npartitions=6)
    right = dd.from_pandas(pd.DataFrame({"key": range(50), "v": range(50)}), npartitions=3)
    joined = left.merge(right, on="key", broadcast=False, **options)
    return joined[list(in_pandas(X))], joined.y


@pytest.mark.parametrize("scheduler", ["threads", "cluster"])
def test_a_pipeline_after_a_merge_pairs_its_rows_or_says_to_persist(request, scheduler):
    if scheduler == "cluster":
        request.getfixturevalue("client")
    model = make_pipeline(StandardScaler(), Ridge(1e-9))
    with accelerated(), profile() as report:
        assert model.fit(*merged()).score(*merged()) == pytest.approx(1)
    assert {call.backend for call in report.calls if call.method == "fit"} == {"dask"}
    unordered = merged(shuffle_method="disk" if scheduler == "threads" else "p2p")
    with accelerated(), pytest.raises(ValueError, match=r"shuffle.*persist\(\)"):
        model.fit(*unordered)


def test_arrays_from_two_runs_of_a_shuffle_are_not_paired():
    with accelerated(), pytest.raises(ValueError, match="persist"):
        Ridge().fit(*(part.to_dask_array() for part in merged()))


@in_fresh_python()
def test_an_install_with_nothing_compiled_distributes_by_default():
    from sklearnex_uxl.dispatch import registry

    installation.is_pure_python, memory.spare = lambda: True, lambda: 0
    registry._entry_points().pop("native"), registry._entry_points().pop("onedal")
    for model in FITTED:
        X, y = data_for(model)
        with accelerated(), config_context(strict=True), profile() as report:
            clone(model).fit(da.from_array(X, (100, -1)), y)
        assert report.calls[-1].backend == "dask", label(model)


@pytest.mark.parametrize(
    ("subject", "method"),
    [(NMF, "transform"), (LatentDirichletAllocation, "score"), (LatentDirichletAllocation, "perplexity")],
)
def test_a_query_that_needs_all_the_rows_gathers_them(subject, method):
    X = np.abs(samples.blobs()[0])
    query = getattr(subject(2, max_iter=3, tol=0) if subject is NMF else subject(2, max_iter=1), method)
    query.__self__.fit(X)
    expected = query(X)
    with accelerated():
        assert_same(query(da.from_array(X, (100, 6))), expected, 1e-7)
