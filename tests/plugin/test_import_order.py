"""The patch waits for scikit-learn's packages, whichever comes first and whichever thread imports it."""

import importlib
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest

from sklearnex_uxl import config_context, patch_sklearn
from sklearnex_uxl.patching import catalogue, state
from tests import samples
from tests.comparison import declined, on
from tests.subprocesses import in_fresh_python, python


def assert_wrapped(package):
    for family in catalogue.FAMILIES:
        if family.package == package:
            assert family in state._ready


@in_fresh_python()
def test_a_package_that_imports_others_brings_their_families_too():
    patch_sklearn()
    importlib.import_module("sklearn.cluster")
    assert "sklearn.linear_model" in sys.modules
    for package in {family.package for family in catalogue.FAMILIES} & sys.modules.keys():
        assert_wrapped(package)
        assert "sklearnex_uxl" not in type(sys.modules[package].__loader__).__module__


@in_fresh_python()
def test_patching_while_another_thread_is_importing():
    begun = threading.Event()

    class Pause:
        def find_spec(self, name, path, target=None):
            if name == "sklearn.svm._classes":
                begun.set()
                time.sleep(0.2)

    sys.meta_path.insert(0, Pause())
    importer = threading.Thread(target=importlib.import_module, args=["sklearn.svm"])
    importer.start()
    begun.wait()
    patch_sklearn()
    importer.join()
    assert_wrapped("sklearn.svm")


@in_fresh_python()
def test_a_family_loads_at_its_first_call_and_keeps_no_mock():
    patch_sklearn()
    from sklearn import svm
    from sklearn.cluster import KMeans, _kmeans

    assert not state._loaded
    X, y = samples.blobs()
    with mock.patch.object(_kmeans, "_tolerance", wraps=_kmeans._tolerance) as spy, declined("_tolerance"):
        KMeans(3).fit(X)
        assert _kmeans._tolerance is spy
    assert [family.module for family in state._loaded] == ["cluster.kmeans.fitting"]
    held = (value for name, own in sys.modules.items() if "sklearnex" in name for value in vars(own).values())
    assert not any(value is spy for value in held)
    with on("native") as report, ThreadPoolExecutor(8) as pool:
        KMeans(3).fit(X)
        list(pool.map(lambda _: run_eagerly(svm.SVC().fit, X, y), range(8)))
    assert len(report.calls) == 9


@in_fresh_python()
def test_small_calls_load_nothing_until_they_are_many():
    patch_sklearn()
    from sklearn import metrics, naive_bayes

    X, y = samples.blobs(30)
    predicted = (model := naive_bayes.GaussianNB().fit(X, y)).predict(X)
    assert metrics.accuracy_score(y, predicted) == 1 and not state._loaded
    for _ in range(400):
        metrics.accuracy_score(y, predicted)
        model.predict(X)
    assert [family.module for family in state._loaded] == ["metrics.classification"]
    assert "sklearnex_uxl.patching.shortcuts" in sys.modules


def run_eagerly(action, *args):
    with config_context(policy="always"):
        action(*args)


@pytest.mark.parametrize("step", ["enable", "disable", "freeze"])
def test_the_garbage_collector_is_left_as_the_program_set_it(step):
    state = "(gc.isenabled(), gc.get_freeze_count() > 2_000)"
    code = f"import gc; gc.{step}(); before = {state}; import sklearn.svm; print(before == {state})"
    assert python("-m", "sklearnex_uxl", "-c", code).stdout == "True\n"


@in_fresh_python()
def test_a_spy_on_the_method_itself_at_its_first_call():
    from sklearn.linear_model import Ridge

    patch_sklearn()
    X, y = samples.blobs()
    with mock.patch.object(Ridge, "fit", autospec=True, side_effect=Ridge.fit):
        Ridge().fit(X, y)
    with on("native"):
        Ridge().fit(X, y)
