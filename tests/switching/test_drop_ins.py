"""Estimators and functions that are imported from this package. Each hooks scikit-learn for good."""

import copy
import importlib
import inspect
import io
import pickle

import joblib
import numpy as np
import pytest
from sklearn import cluster, metrics
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV

from sklearnex_uxl import config_context, explain, is_patched_instance, profile, sklearn_is_patched
from tests.comparison import assert_same, assert_same_model
from tests.samples import blobs
from tests.subprocesses import in_fresh_python

X, LABELS = blobs()


def backends(report):
    return [call.backend for call in report.calls]


@in_fresh_python()
def test_every_estimator_is_accelerated_with_no_patch_and_saved_as_stocks():
    from tests.estimators.test_every_estimator import use
    from tests.table import ENTRIES

    for entry in ENTRIES:
        kind, data = type(entry.template), entry.data()
        module = importlib.import_module(f"sklearnex_uxl.{kind.__module__.split('.')[1]}")
        ours = getattr(module, entry.name)(**entry.template.get_params(deep=False)).set_params(n_jobs=1)
        with config_context(policy="always"):
            with profile() as report:
                stock = entry.model().fit(*data)
            assert not report.calls
            with profile() as report:
                ours.fit(*data)
                for method in entry.methods:
                    use(ours, method, *data)
        assert set(backends(report)) == {"native"}, report
        assert (
            is_patched_instance(ours)
            and not is_patched_instance(stock)
            and not sklearn_is_patched(entry.name)
        )
        saved = pickle.dumps(ours)
        assert b"sklearnex" not in saved
        loaded = pickle.loads(saved)
        assert type(loaded) is kind
        but = ("n_jobs", *entry.differs.get("native", ()))
        assert_same_model(loaded, stock, entry.tolerance, but=but)


@in_fresh_python()
def test_copies_and_workers_keep_the_class_and_its_parameters():
    from sklearnex_uxl.ensemble import RandomForestClassifier

    model = RandomForestClassifier(3, max_bins=16, random_state=0)
    assert repr(model) == "RandomForestClassifier(max_bins=16, n_estimators=3, random_state=0)"
    assert inspect.signature(RandomForestClassifier).parameters["min_bin_size"].default == 1
    for twin in clone(model), copy.copy(model), copy.deepcopy(model):
        assert type(twin) is RandomForestClassifier and twin.get_params() == model.get_params()
    for backend in "loky", "threading":
        with joblib.parallel_config(backend), profile() as report:
            search = GridSearchCV(model, {"max_bins": [8, 32]}, cv=2, n_jobs=2, error_score="raise")
            search.fit(X, LABELS)
        assert backends(report) == ["native"] * 9
    joblib.dump(search, saved := io.BytesIO())
    assert b"sklearnex" not in saved.getvalue()


@in_fresh_python()
def test_n_jobs_is_checked_and_limits_the_threads():
    from sklearnex_uxl.decomposition import PCA

    from sklearnex_uxl.backends.native import moments
    from sklearnex_uxl.operations.contract import thread_budget

    with pytest.raises(ValueError, match="'n_jobs' parameter of PCA"):
        PCA(n_jobs="many").fit(X)
    kernel, seen = moments.KERNELS["moments"], []
    moments.KERNELS["moments"] = kernel._replace(
        run=lambda *args, **kwargs: seen.append(thread_budget()) or kernel.run(*args, **kwargs)
    )
    with config_context(policy="always"):
        assert explain(PCA(), X).backend == "native"
        PCA(n_jobs=1).fit(X)
    assert set(seen) == {1}


@in_fresh_python()
def test_a_function_is_accelerated_and_stocks_own_is_not():
    from sklearnex_uxl.metrics import pairwise_distances
    from sklearnex_uxl.metrics.pairwise import rbf_kernel

    with config_context(policy="always"), profile() as report:
        assert_same(pairwise_distances(X, metric="cosine"), metrics.pairwise_distances(X, metric="cosine"))
        assert_same(rbf_kernel(X, gamma=0.1), metrics.pairwise.rbf_kernel(X, gamma=0.1))
    assert backends(report) == ["native"] * 2
    assert pickle.loads(pickle.dumps(rbf_kernel)) is metrics.pairwise.rbf_kernel
    assert explain(rbf_kernel, X).estimator == "rbf_kernel"


@in_fresh_python()
def test_patching_and_unpatching_leave_a_drop_in_accelerated():
    from sklearnex_uxl.preview.linear_model import Lasso

    import sklearnex_uxl

    assert Lasso is sklearnex_uxl.linear_model.Lasso is sklearnex_uxl.preview.linear_model.Lasso
    sklearnex_uxl.patch_sklearn()
    sklearnex_uxl.unpatch_sklearn()
    with config_context(policy="always"), profile() as report:
        Lasso().fit(X, LABELS)
    assert backends(report) == ["native"]
    with pytest.raises(ImportError):
        from sklearnex_uxl.cluster import SVC  # noqa: F401


@in_fresh_python()
def test_a_drop_in_fits_and_predicts_on_dask():
    from sklearnex_uxl.cluster import KMeans

    from tests.dask.collections import array

    with config_context(policy="always"), profile() as report:
        labels = KMeans(3, random_state=0, n_jobs=1).fit(array(X)).predict(array(X))
    assert backends(report) == ["dask"] * 2
    np.testing.assert_array_equal(labels.compute(), cluster.KMeans(3, random_state=0).fit_predict(X))
