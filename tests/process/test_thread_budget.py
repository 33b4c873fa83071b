"""One thread budget. Use is read from CPU clocks, which a busy machine does not disturb."""

import ctypes
import io
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
from joblib import Parallel, cpu_count, delayed, parallel_config
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import NearestNeighbors
from threadpoolctl import threadpool_info, threadpool_limits

from sklearnex_uxl import accelerated, patch_sklearn, system, unpatch_sklearn
from sklearnex_uxl.dispatch import threads
from tests.comparison import both_backends, on
from tests.subprocesses import in_fresh_python
from tests.system import IS_WINDOWS, only_linux

# Idle BLAS threads would spin, and count as work.
QUIET = {"OPENBLAS_THREAD_TIMEOUT": "4", "OPENBLAS_NUM_THREADS": "2"}

# The CPU clocks of Windows tick 64 times a second.
LEAST_SECONDS = 1.5 if IS_WINDOWS else 0

pytestmark = pytest.mark.skipif(threads.budget() < 2, reason="needs two cores")


def fit(backend, n_jobs=None):
    """Wide enough for the solver's BLAS calls to use threads too.

    Lifting TBB's limit at the end wakes one of its workers for a millisecond, which the fit must dwarf.
    """
    X = np.random.default_rng(0).random((60_000 if backend == "onedal" else 8_000, 300))
    with on(backend):
        LinearRegression(n_jobs=n_jobs).fit(X, X[:, 0])


def share_of_others(action):
    """The share of the CPU time of `action` that other threads spent."""
    total, own = time.process_time(), time.thread_time()
    action()
    while time.thread_time() - own < LEAST_SECONDS:
        action()
    return 1 - (time.thread_time() - own) / (time.process_time() - total)


def assert_one_thread(action):
    action()  # lets the threads of earlier calls fall asleep
    assert (share := share_of_others(action)) < 0.02, share


@both_backends
@in_fresh_python(**QUIET)
def test_n_jobs_threadpoolctl_and_affinity_each_hold_kernels_and_blas(backend):
    limits = [library["num_threads"] for library in threadpool_info()]
    with threadpool_limits(1, user_api="blas"):
        assert any(share_of_others(lambda: fit(backend)) > 0.05 for _ in range(20))

    assert_one_thread(lambda: fit(backend, n_jobs=1))
    assert_one_thread(lambda: fit(backend, n_jobs=-threads.budget()))
    assert [library["num_threads"] for library in threadpool_info()] == limits
    with threadpool_limits(1):
        assert_one_thread(lambda: fit(backend))
        assert_one_thread(lambda: fit(backend, n_jobs=8))
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        assert_one_thread(lambda: fit(backend))


@in_fresh_python(OMP_NUM_THREADS="1", **QUIET)
def test_omp_num_threads_holds_kernels_and_blas():
    assert_one_thread(lambda: fit("native"))


@pytest.mark.parametrize("n_jobs", [2, -1, "from joblib"])
@in_fresh_python(OMP_NUM_THREADS="1", **QUIET)
def test_jobs_that_stock_would_use_win_over_omp_num_threads(n_jobs):
    X = np.random.default_rng(0).random((20_000, 8))

    def actions(n_jobs):
        forest, search = ExtraTreesRegressor(8, n_jobs=n_jobs), NearestNeighbors(n_jobs=n_jobs).fit(X)
        return lambda: forest.fit(X, X[:, 0]), search.kneighbors

    with on("native"):
        for action in actions(None):
            assert_one_thread(action)
        with parallel_config(n_jobs=2 if n_jobs == "from joblib" else None):
            for action in actions(None if n_jobs == "from joblib" else n_jobs):
                assert any(share_of_others(action) > 0.1 for _ in range(20))


@in_fresh_python(**QUIET)
def test_blas_keeps_its_limit_while_another_thread_lives():
    """That thread would be slowed, and could put our limit back for good, as stock's KMeans does."""
    before, during = threadpool_info(), []

    class Watching(LinearRegression):
        def __setattr__(self, name, value):
            if name == "coef_":
                during.append(threadpool_info())
            super().__setattr__(name, value)

    def fit_watched():
        with on("native"):
            Watching(n_jobs=1).fit(np.eye(50, 3), np.arange(50))

    def blas(libraries):
        return {each["num_threads"] for each in libraries if each["user_api"] == "blas"}

    with ThreadPoolExecutor(1) as pool:
        pool.submit(fit_watched).result()
        fit_watched()
    assert during and all(blas(each) == blas(before) == {2} for each in during)


@pytest.mark.onedal
@in_fresh_python(**QUIET)
def test_a_onedal_call_leaves_tbbs_limit_as_it_was():
    import onedal_bindings

    onedal_bindings.version()
    active_value = ctypes.CDLL("libtbb.so.12")._ZN3tbb6detail2r127global_control_active_valueEi
    before = active_value(0)  # max_allowed_parallelism
    fit("onedal", n_jobs=1)
    assert active_value(0) == before > 1


@in_fresh_python(OMP_NUM_THREADS="4000")
def test_no_setting_exceeds_the_cpus():
    assert threads.budget() == threads.budget(n_jobs=4000) == system.usable_cpus()


@contextmanager
def quota_of_one_cpu():
    from sklearn.utils import _openmp_helpers

    quota, exists, real_open = "/sys/fs/cgroup/cpu.max", os.path.exists, open
    getattr(_openmp_helpers, "_CPU_COUNTS", {}).clear()  # since 1.10 there is no cache
    with (
        mock.patch("os.path.exists", lambda path: path == quota or exists(path)),
        mock.patch(
            "builtins.open",
            lambda path, *a, **k: io.StringIO("100000 100000") if path == quota else real_open(path, *a, **k),
        ),
    ):
        yield


@only_linux("control groups")
@in_fresh_python(OMP_NUM_THREADS="", **QUIET)
def test_a_containers_quota_holds_kernels_and_blas():
    with quota_of_one_cpu():
        assert threads.budget() == 1
        assert_one_thread(lambda: fit("native"))


@in_fresh_python()
def test_workers_divide_the_budget_and_threads_inherit_its_limit():
    def budgets(backend):
        return set(Parallel(2, backend=backend)(delayed(threads.budget)() for _ in range(4)))

    with accelerated():
        assert budgets("multiprocessing") == {threads.budget() // 2}
        assert budgets("threading") == {threads.budget()}
        with threadpool_limits(1):
            assert budgets("threading") == {1}
        assert max(budgets("loky")) <= cpu_count() // 2


@in_fresh_python(**QUIET)
def test_calls_in_several_threads_share_one_budget():
    """With a budget of two and two callers, the pool's threads have nothing left to add."""
    from sklearn.svm import SVR

    X = np.random.default_rng(0).random((1_000_000 if IS_WINDOWS else 60_000, 20))  # for its coarse clocks
    model, together = SVR().fit(X[:1_000], X[:1_000, 0] * 100), threading.Barrier(2)

    def predict(rows):
        with threads.at_most(2), on("native"):
            together.wait()
            started = time.thread_time()
            model.predict(rows)
            return time.thread_time() - started

    def pools_share(first, second):
        total = time.process_time()
        with ThreadPoolExecutor(2) as pool:
            callers = sum(pool.map(predict, [first, second]))
        return 1 - callers / (time.process_time() - total)

    pools_share(X[:1], X[:1])
    assert any(pools_share(X, X) < 0.1 for _ in range(20))
    assert any(pools_share(X, X[:1]) > 0.25 for _ in range(20))


@pytest.mark.parametrize("own", [None, "26"])
def test_the_patch_shortens_blas_spin_unless_the_user_has_chosen(own, monkeypatch):
    name = "OPENBLAS_THREAD_TIMEOUT"
    monkeypatch.setenv(name, own) if own else monkeypatch.delenv(name, raising=False)
    patch_sklearn()
    try:
        assert os.environ[name] == (own or "21")
    finally:
        unpatch_sklearn()
    assert os.environ.get(name) == own
