"""Worker processes and threads follow their caller's patch and settings, and report back."""

import logging
import multiprocessing
import multiprocessing.forkserver
import os
import subprocess
import sys
from contextlib import ExitStack
from logging.handlers import BufferingHandler

import numpy as np
import pytest
from joblib import Parallel, delayed, parallel_config

from sklearnex_uxl import (
    accelerated,
    config_context,
    patch_sklearn,
    profile,
    sklearn_is_patched,
    unpatch_sklearn,
)
from sklearnex_uxl.dispatch import settings
from tests.subprocesses import in_fresh_python
from tests.system import START_METHODS


def search():
    """Too small to be accelerated, unless the caller's policy reaches the workers."""
    from sklearn.linear_model import Ridge
    from sklearn.model_selection import GridSearchCV

    X = np.random.default_rng(0).normal(size=(60, 3))
    model = GridSearchCV(Ridge(), {"alpha": [1, 10]}, cv=3, n_jobs=2, refit=False, error_score="raise")
    with profile() as report:
        scores = model.fit(X, X[:, 0]).cv_results_["mean_test_score"]
    return scores, [(call.method, call.backend) for call in report.calls if call.estimator == "Ridge"]


def state():
    return sklearn_is_patched("Ridge"), sklearn_is_patched("PCA"), settings.current().policy


def states(parallel):
    return set(parallel(delayed(state)() for _ in range(8)))


def backend_for(kind):
    return multiprocessing.get_context(kind) if kind in START_METHODS else kind


def assert_search_is_accelerated():
    with parallel_config("sequential"):
        expected, _ = search()
    with accelerated(), config_context(policy="always", backend="native"):
        scores, calls = search()
    assert sorted(calls) == [("fit", "native")] * 6 + [("predict", "native")] * 6, calls
    np.testing.assert_allclose(scores, expected)


def search_on(backend):
    if "forkserver" in START_METHODS:
        multiprocessing.set_forkserver_preload(["sklearn.linear_model"])
    with parallel_config(backend):
        assert_search_is_accelerated()


def test_a_search_in_threads_is_accelerated_with_the_callers_settings_and_profile():
    in_fresh_python()(search_on)(backend="threading")


@pytest.mark.parametrize("method", START_METHODS)
def test_a_search_in_multiprocessing_is_too(method):
    in_fresh_python(JOBLIB_START_METHOD=method)(search_on)(backend="multiprocessing")


@in_fresh_python()
def test_a_loky_pool_that_started_before_the_patch_follows_it():
    assert search()[1] == []
    workers, call = set(multiprocessing.active_children()), Parallel.__call__
    with accelerated():
        pass
    assert Parallel.__call__ is call
    assert_search_is_accelerated()
    assert states(Parallel(2)) == {(False, False, "auto")}

    logger, handler = logging.getLogger("sklearnex_uxl"), BufferingHandler(100)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    patch_sklearn("Ridge")
    assert states(Parallel(2)) == {(True, False, "auto")}
    calls = search()[1]
    assert len(handler.buffer) == len(calls) == 12
    assert set(multiprocessing.active_children()) == workers


@pytest.mark.parametrize("autoload", ["0", "1"])
def test_unpatching_reaches_pools_that_started_under_the_patch(autoload):
    in_fresh_python(SKLEARNEX_UXL=autoload)(unpatch_under_pools)()


def unpatch_under_pools():
    patch_sklearn()
    kinds = *START_METHODS, "threading", "loky"
    with ExitStack() as stack:
        pools = [stack.enter_context(Parallel(2, backend=backend_for(kind))) for kind in kinds]
        assert [states(pool) for pool in pools] == [{(True, True, "auto")}] * len(kinds)
        unpatch_sklearn()
        assert [states(pool) for pool in pools] == [{(False, False, "auto")}] * len(kinds)


@in_fresh_python()
def test_plain_multiprocessing_follows_even_from_an_older_fork_server():
    def in_new_processes():
        found = set()
        for method in START_METHODS:
            with multiprocessing.get_context(method).Pool(1) as pool:
                found.add(pool.apply(state))
        return found

    if "forkserver" in START_METHODS:
        multiprocessing.forkserver.ensure_running()
    patch_sklearn("Ridge")
    with settings.changed({"policy": "always"}):
        assert in_new_processes() == {(True, False, "always")}
    unpatch_sklearn()
    assert in_new_processes() == {(False, False, "auto")}


@in_fresh_python()
def test_any_python_that_is_started_follows_and_unpatching_restores_the_variables():
    def child():
        code = "from sklearnex_uxl import sklearn_is_patched as on; print(on('Ridge'), on('PCA'))"
        return subprocess.check_output([sys.executable, "-c", code], text=True).split()

    before, call = dict(os.environ), Parallel.__call__
    patch_sklearn("Ridge")
    assert child() == ["True", "False"]
    patch_sklearn()
    assert child() == ["True", "True"]
    unpatch_sklearn()
    assert child() == ["False", "False"]
    assert (dict(os.environ), Parallel.__call__) == (before, call)


@pytest.mark.parametrize("kind", ["threading", "loky"])
@in_fresh_python()
def test_results_and_errors_arrive_as_without_the_patch(kind):
    with accelerated(), profile():
        squares = Parallel(2, backend=kind, return_as="generator")([delayed(pow)(n, 2) for n in range(50)])
        assert list(squares) == [n * n for n in range(50)]
        assert Parallel(2, backend=kind)([delayed(dict)(self=1)]) == [{"self": 1}]
        with pytest.raises(ZeroDivisionError):
            Parallel(2, backend=kind)([delayed(divmod)(1, 0)])
