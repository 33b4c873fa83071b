"""A real cluster of two worker processes, on loopback."""

import logging
import os
import pickle
import signal
import sys
import time
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import psutil
import pytest
import sklearn
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import sklearnex_uxl
from sklearnex_uxl import accelerated, config_context
from sklearnex_uxl.data.dask import concurrency
from tests import samples
from tests.comparison import assert_same, both_backends, eagerly
from tests.dask.collections import (
    FITTED,
    array,
    assert_fits_as_stock,
    data_for,
    distributed,
    in_pandas,
    label,
)


def test_every_server_listens_on_loopback(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    listening = [c.laddr.ip for own in processes for c in own.net_connections() if c.status == "LISTEN"]
    assert len(listening) >= 6
    assert set(listening) == {"127.0.0.1"}


@pytest.mark.parametrize("model", FITTED, ids=label)
def test_workers_give_stocks_model_and_the_local_schedulers_bits(client, model):
    X, y = data_for(model)
    chunked = array(X, 30 if model in FITTED[:-3] else 100).persist(), array(y, 120)
    ours, _ = assert_fits_as_stock(model, chunked, (X, y))
    with dask.config.set(scheduler="synchronous"), distributed():
        local = clone(model).fit(array(X, chunked[0].chunks[0]), y)
    assert_same(ours, local, 0)


def test_a_pipeline_from_parquet_files(client, tmp_path):
    X, y = data_for(LogisticRegression())
    whole = in_pandas(X).assign(label=y)
    dd.from_pandas(whole, npartitions=4).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    lazy, whole = lazy[lazy.c0 > -1], whole[whole.c0 > -1]
    pipeline = make_pipeline(StandardScaler(), PCA(3), LogisticRegression()).set_output(transform="pandas")
    stock = clone(pipeline).fit(whole.drop(columns="label"), whole.label)
    with distributed():
        shares = pipeline.fit(lazy.drop(columns="label"), lazy.label).predict_proba(
            lazy.drop(columns="label")
        )
    assert_same(shares.compute(), stock.predict_proba(whole.drop(columns="label")))


def test_x_and_y_from_one_shuffle_stay_paired(client):
    X, y = data_for(Ridge())
    shuffled = dd.from_pandas(in_pandas(X).assign(y=y, key=np.arange(300) % 7), npartitions=4).shuffle("key")
    assert_fits_as_stock(Ridge(), (shuffled.drop(columns=["y", "key"]), shuffled.y), (in_pandas(X), y))


def test_a_large_model_predicts_on_the_workers(client):
    X, y = data_for(LogisticRegression())
    model = RandomForestClassifier(20, random_state=0).fit(X, y)
    assert len(pickle.dumps(model)) > 2**16
    with distributed():
        lazy, score = model.predict(array(X)), model.score(array(X), y)
    assert_same(lazy.compute(), model.predict(X))
    assert score == model.score(X, y)


def test_nan_on_a_worker_raises_stocks_error(client):
    X, y = data_for(Ridge())
    X[250, 0] = np.nan
    with accelerated(), pytest.raises(ValueError, match=r"Input X contains NaN\.\nRidge does not accept"):
        Ridge().fit(array(X), y)


@both_backends
def test_workers_run_operations_on_the_callers_backend(client, backend, caplog):
    X, y = data_for(Ridge())
    with eagerly(backend), caplog.at_level(logging.DEBUG, "sklearnex_uxl"):
        ours = LinearRegression().fit(array(X, 100), y)
    assert f"the chunks ran on {backend}" in caplog.messages
    assert_same(ours, LinearRegression().fit(X, y))


def test_workers_get_the_callers_settings_and_are_left_as_they_were(client):
    class Witness(LinearRegression):
        def _decision_function(self, X):
            from sklearnex_uxl.dispatch import threads

            config = sklearnex_uxl.get_config()
            seen = config["policy"] == "always", config["working_memory"], threads.budget()
            return np.tile([*seen, sklearnex_uxl.is_patched_instance(self)], (len(X), 1))

    X, y = data_for(Ridge())
    model = Witness().fit(X, y)
    with accelerated(), config_context(policy="always", working_memory=77):
        lazy = model.predict(array(X))
    assert np.unique(lazy.compute(), axis=0).tolist() == [[1, 77, 1, 1]]
    left = client.run(lambda: (sklearnex_uxl.sklearn_is_patched("LinearRegression"), sklearn.get_config()))
    assert {(patched, config["working_memory"]) for patched, config in left.values()} == {(False, 1024)}


def test_tasks_share_their_machines_cores(client, monkeypatch):
    X = array(samples.blobs()[0])
    found = concurrency.WorkerConcurrency.around(X)
    assert found.by_host == {"tcp://127.0.0.1": 2}

    def share_of_sixteen_cores(budget):
        from unittest import mock

        with mock.patch("os.sched_getaffinity", lambda process: range(16)):
            return found.share(budget, 1)

    assert [client.submit(share_of_sixteen_cores, budget).result() for budget in (16, 3)] == [8, 3]
    for scheduler, share in [("threads", 4), ("synchronous", 16)]:
        with dask.config.set(scheduler=scheduler, num_workers=4):
            assert concurrency.WorkerConcurrency.around(X).share(1, 16) == share


@pytest.mark.parametrize(
    ("model", "grid"),
    [(Ridge(), {"alpha": [0.1, 10.0]}), (RandomForestClassifier(3, random_state=0), {"max_depth": [2, 3]})],
)
def test_a_search_under_joblibs_dask_backend_is_accelerated(client, model, grid):
    X, y = data_for(model)
    search = GridSearchCV(model, grid, cv=2, refit=False)
    with joblib.parallel_config(backend="dask", client=client), eagerly("native") as report:
        ours = clone(search).fit(X, y)
    assert [call.backend for call in report.calls if call.method == "fit"] == ["native"] * 4
    assert_same(ours.cv_results_["mean_test_score"], search.fit(X, y).cv_results_["mean_test_score"])


def test_a_worker_that_lacks_the_package_says_so(client):
    def hide():
        sys.hidden, sys.modules["sklearnex_uxl"] = sys.modules.get("sklearnex_uxl"), None

    def restore():
        del sys.modules["sklearnex_uxl"]
        if sys.hidden:
            sys.modules["sklearnex_uxl"] = sys.hidden

    X, y = data_for(Ridge())
    message, model = "sklearnex-uxl is not installed on a Dask worker", Ridge().fit(X, y)
    client.run(hide)
    try:
        with accelerated():
            for action in (lambda: Ridge().fit(array(X), y), lambda: model.predict(array(X)).compute()):
                with pytest.raises(ModuleNotFoundError, match=message):
                    action()
            with (
                joblib.parallel_config(backend="dask", client=client),
                warnings.catch_warnings(record=True) as heard,
            ):
                warnings.simplefilter("always")
                assert joblib.Parallel()(joblib.delayed(abs)(-each) for each in range(2)) == [0, 1]
                deadline = time.monotonic() + 60
                while not any(message in str(each.message) for each in heard):
                    assert time.monotonic() < deadline
                    time.sleep(0.02)
    finally:
        client.run(restore)


def test_a_worker_killed_in_the_middle_of_a_fit_changes_nothing(client, tmp_path):
    X, model = samples.blobs(spread=0.5)[0], KMeans(3, random_state=0)
    reads, fatal = tmp_path / "reads", tmp_path / "fatal"

    def read(chunk):
        with reads.open("ab") as file:
            file.write(b".")
        if reads.stat().st_size > 26:  # some Lloyd steps after the seeding
            try:
                fatal.touch(exist_ok=False)
            except FileExistsError:
                return chunk
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    held, before = array(X, 100).persist(), set(client.run(os.getpid).values())
    with distributed():
        undisturbed = clone(model).fit(held)
    ours, _ = assert_fits_as_stock(model, (da.map_blocks(read, held, meta=X[:0]),), (X,))
    assert fatal.exists()
    assert len(before & set(client.run(os.getpid).values())) == 1
    assert_same(ours, undisturbed, 0)
    client.wait_for_workers(2, timeout=120)  # so that the cluster does not close while one is starting
