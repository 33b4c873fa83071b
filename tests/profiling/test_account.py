"""The profile accounts for the whole run, as a tree in which no second counts twice."""

import json
import threading
import time

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config
from scipy import sparse
from sklearn.cluster import DBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.metrics import davies_bouldin_score, pairwise_distances
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, profile
from sklearnex_uxl.profiling import timers
from tests import samples
from tests.comparison import eagerly
from tests.subprocesses import PATIENCE, python

X, Y = samples.blobs()
PAUSE = 0.05
PARTS = ("accelerated", "stock", "verifying", "outside")


def pause(X):
    time.sleep(PAUSE)
    return X


def loaded(report):
    return json.loads(report.to_json())


def paths(branches, above=()):
    for branch in branches:
        yield (own := (*above, f"{branch['estimator']}.{branch['method']}".removesuffix(".__call__"))), branch
        yield from paths(branch["children"], own)


def assert_adds_up(found, elapsed):
    seconds, rows = found["seconds"], [branch for _, branch in paths(found["tree"])]
    assert seconds["elapsed"] <= elapsed
    assert sum(seconds[part] for part in PARTS) == pytest.approx(seconds["elapsed"])
    assert sum(row["seconds"] for row in rows) + seconds["outside"] == pytest.approx(seconds["elapsed"])
    assert sum(line[part] for line in found["lines"] for part in PARTS) == pytest.approx(seconds["elapsed"])
    assert min(row["seconds"] for row in rows) > -1e-9


def test_every_estimator_and_function_has_a_row_under_its_caller():
    started = time.perf_counter()
    with eagerly(), profile() as report:
        make_pipeline(FunctionTransformer(pause), PCA(2), GaussianNB()).fit(X, Y)
        davies_bouldin_score(X, Y)
        time.sleep(PAUSE)
    assert_adds_up(found := loaded(report), time.perf_counter() - started)
    rows = dict(paths(found["tree"]))
    assert rows["Pipeline.fit", "PCA.fit_transform"]["backend"] == "native"
    assert rows["Pipeline.fit", "GaussianNB.fit"]["reason"] == "it is not accelerated"
    assert (
        "stays stock" in rows["davies_bouldin_score", "pairwise_distances", "euclidean_distances"]["reason"]
    )
    assert rows["Pipeline.fit", "FunctionTransformer.fit_transform"]["total"] >= PAUSE
    assert found["seconds"]["outside"] >= PAUSE
    assert [call.estimator for call in report.calls] == ["PCA"]
    assert rows["make_pipeline",]["reason"] == "it is not accelerated"
    assert "\n  PCA " in str(report)


def test_the_lines_have_their_time():
    with eagerly(), profile() as report:
        time.sleep(4 * PAUSE)
        SVC().fit(X, Y)
    lines = {line["source"]: line for line in loaded(report)["lines"]}
    assert lines["time.sleep(4 * PAUSE)"]["outside"] > 0 == lines["time.sleep(4 * PAUSE)"]["accelerated"]
    assert lines["SVC().fit(X, Y)"]["accelerated"] == loaded(report)["seconds"]["accelerated"] > 0


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_tasks_that_run_side_by_side_share_the_time(backend):
    model = make_pipeline(FunctionTransformer(lambda X: time.sleep(0.05) or X), SVC())
    started = time.perf_counter()
    with eagerly(), profile() as report, parallel_config(backend):
        cross_val_score(model, X, Y, cv=4, n_jobs=2)
        Parallel(2)(delayed(GaussianNB().fit)(X, Y) for _ in range(3))
    assert_adds_up(found := loaded(report), time.perf_counter() - started)
    rows = dict(paths(found["tree"]))
    fits = rows["cross_val_score", "cross_validate", "Pipeline.fit", "SVC.fit"]
    assert (fits["calls"], fits["backend"], rows["GaussianNB.fit",]["calls"]) == (4, "native", 3)
    assert rows["cross_val_score", "cross_validate", "Pipeline.fit"]["total"] > PAUSE


def test_the_programs_own_threads_count_once():
    threads = [threading.Thread(target=FunctionTransformer(pause).transform, args=[X]) for _ in range(8)]
    started = time.perf_counter()
    with profile() as report:
        for step in "start", "join":
            for thread in threads:
                getattr(thread, step)()
    assert_adds_up(found := loaded(report), time.perf_counter() - started)
    assert found["tree"][0]["calls"] == 8 and found["seconds"]["stock"] >= PAUSE


def test_a_profile_inside_a_timed_call_has_its_own_part():
    def inner(X):
        with profile() as report:
            GaussianNB().fit(X, Y)
        reports.append(report)
        return X

    with profile() as outer:
        reports = [outer]
        FunctionTransformer(inner).transform(X)
    assert [list(dict(paths(loaded(each)["tree"])))[-1] for each in reports] == [
        ("FunctionTransformer.transform", "GaussianNB.fit"),
        ("GaussianNB.fit",),
    ]


def test_a_call_that_raises_has_its_row():
    with profile() as report, pytest.raises(ValueError, match="NaN"):
        GaussianNB().fit(X * np.nan, Y)
    assert [row["estimator"] for row in loaded(report)["tree"]] == ["GaussianNB"]


def test_no_timer_outlasts_the_block():
    before = GaussianNB.predict.__code__
    with profile():
        assert GaussianNB.predict.__code__ is not before
    assert GaussianNB.predict.__code__ is before


@pytest.mark.parametrize(
    ("action", "settings", "advice"),
    [
        (lambda: PCA(2, svd_solver="arpack").fit(X), {}, "accelerated with svd_solver='auto'."),
        (lambda: KMeans(3, algorithm="elkan").fit(sparse.csr_array(X)), {}, "with algorithm='lloyd'."),
        (lambda: DBSCAN().fit(sparse.csr_array(X)), {}, "with a dense float64 array."),
        (lambda: pairwise_distances(X, metric="canberra"), {}, "with metric='euclidean'."),
        (lambda: Ridge().fit(X, Y), {"backend": "sklearn"}, "the backend setting at 'auto'"),
    ],
)
def test_a_costly_stock_row_says_what_would_change_it(action, settings, advice, monkeypatch):
    monkeypatch.setattr(timers, "_WORTH_ADVICE", 0)
    monkeypatch.setattr("sklearnex_uxl.profiling.account._NOTABLE_SHARE", 0)
    with eagerly(**settings), profile() as report:
        action()
    assert advice in " ".join(str(row["advice"]) for row in loaded(report)["costliest_stock"])


def test_advice_for_an_unpatched_estimator_and_for_many_small_calls():
    with profile() as report:
        model = SVC().fit(X, Y)
    assert "patch_sklearn()" in loaded(report)["costliest_stock"][0]["advice"]
    with accelerated(), config_context(policy="auto"), profile() as report:
        for _ in range(100):
            model.predict(X[:1])
    assert "more rows to each call" in loaded(report)["costliest_stock"][0]["advice"]
    assert [call.reason for call in report.calls] == ["the input is too small to gain"] * 100


def test_workers_end_in_silence_and_no_row_is_negative(tmp_path):
    code = """
from sklearn import datasets, ensemble, model_selection
X, y = datasets.load_digits(return_X_y=True)
model_selection.cross_val_score(ensemble.RandomForestClassifier(3), X, y, cv=2, n_jobs=2)
ensemble.RandomForestClassifier(3).fit(X, y).predict(X)
"""
    errors = python("-m", "sklearnex_uxl", "--verify", "--profile-json", tmp_path / "out", "-c", code).stderr
    assert errors.startswith("estimator ") and "Exception" not in errors
    assert_adds_up(json.loads((tmp_path / "out").read_text()), PATIENCE)
