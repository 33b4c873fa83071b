"""The patch waits for scikit-learn's packages, whichever comes first and whichever thread imports it."""

import importlib
import sys
import threading
import time

from sklearnex_uxl import patch_sklearn
from sklearnex_uxl.patching import catalogue, state
from tests.subprocesses import in_fresh_python


def assert_wrapped(package):
    for family in catalogue.FAMILIES:
        if family.package == package:
            assert not state._loaded[family].failure, state._loaded[family].failure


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
