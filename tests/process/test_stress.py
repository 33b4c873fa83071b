"""Every estimator of the table under threads, Ctrl-C, forks, a memory cap and repetition."""

import ctypes
import gc
import itertools
import os
import signal
import sys
import threading
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy import linalg
from sklearn.svm import SVC, SVR

from sklearnex_uxl import config_context, patch_sklearn
from tests.comparison import assert_same, both_backends, on
from tests.process.cases import cases
from tests.subprocesses import in_fresh_python
from tests.system import IS_FREE_THREADED, memory_cap, not_windows, only_linux, status_bytes


@contextmanager
def naming(case):
    try:
        yield
    except BaseException as error:
        error.add_note(str(case))
        raise


def run(case, X, y):
    with naming(case), config_context(policy="always", backend=case.backend):
        return case.run(X, y)


def checked_run(case, X, y):
    with naming(case), on(case.backend, only=case.entry.name):
        return case.run(X, y)


def assert_repeats(case, results, expected):
    with naming(case):
        assert_same(results, expected, case.entry.tolerance)


@both_backends
@in_fresh_python()
def test_concurrent_fits_and_predictions_are_right(backend):
    patch_sklearn()
    sys.setswitchinterval(1e-4)
    every = cases(backend)
    # The first calls come from threads too, so that they race to load the backend.
    with ThreadPoolExecutor(4) as pool:
        futures = [[pool.submit(run, case, *case.data()) for _ in range(2)] for case in every]
        for case, copies in zip(every, futures, strict=True):
            X, y = case.data()
            expected = checked_run(case, X, y)
            for future in copies:
                assert_repeats(case, future.result(), expected)

            def use_shared_model(_, case=case, model=expected[0], X=X, y=y):
                with config_context(policy="always", backend=backend):
                    return case.use(model, X, y)

            for results in pool.map(use_shared_model, range(4)):
                assert_repeats(case, results, expected[1:])


@both_backends
@in_fresh_python()
def test_other_threads_run_during_a_long_kernel(backend):
    """Switching on a timer is off, so the other thread runs only while the GIL is released."""
    (case,) = [case for case in cases(backend) if case.entry.name == "SVC"]
    X, y = case.data(15_000)
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    with on(backend):
        SVC().fit(X[:50], y[:50])
        gc.disable()  # a collection holds the GIL
        sys.setswitchinterval(1_000)
        threading.Thread(target=tick, daemon=True).start()
        started = time.monotonic()
        SVC().fit(X, y == y[0])
        ended = time.monotonic()
    done.set()
    times = [started, *(each for each in ticks if started < each < ended), ended]
    assert max(later - earlier for earlier, later in itertools.pairwise(times)) < (ended - started) / 2


def lateness_of_ctrl_c(action, after=0.1):
    """How long `action` outlived the signal, or ``None`` if it ended first."""
    sent = []

    def send():
        sent.append(time.monotonic())
        signal.raise_signal(signal.SIGINT)

    timer, due = threading.Timer(after, send), time.monotonic() + after
    try:
        timer.start()
        try:
            action()
        finally:
            timer.cancel()
            timer.join()
    except (KeyboardInterrupt, UserWarning):
        assert sent
        return time.monotonic() - due
    assert not sent, "Ctrl-C was swallowed"
    return None


@in_fresh_python()
def test_ctrl_c_stops_long_calls_and_leaves_the_process_usable():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # As under stock, a perceptron stops its training and gives this warning instead.
    warnings.filterwarnings("error", "Training interrupted by user")
    patch_sklearn()
    stopped = {}
    for case in cases("native"):
        expected, (X, y) = checked_run(case, *case.data()), case.data(50_000)
        # NumPy loses a Ctrl-C while it iterates over strings, as stock's label encoder has it do.
        if case.entry.fits and y is not None and y.dtype.kind == "U":
            y = np.unique(y, return_inverse=True)[1]
        if (late := lateness_of_ctrl_c(partial(run, case, X, y))) is not None:
            stopped[case.entry.name] = late
            assert_repeats(case, checked_run(case, *case.data()), expected)
    assert {"SVC", "SVR"} <= stopped.keys()
    assert max(stopped.values()) < 2, stopped  # a second, and as much again for a busy machine


@in_fresh_python()
def test_python_can_exit_while_a_daemon_thread_is_in_a_kernel():
    (case,) = [case for case in cases("native") if case.entry.name == "SVR"]
    patch_sklearn()
    X, y = case.data(2_000)
    model = SVR().fit(X, y)
    for action in (
        lambda: SVR().fit(*case.data(100_000)),
        lambda: [model.predict(X) for _ in itertools.count()],
    ):
        threading.Thread(target=action, daemon=True).start()
    time.sleep(0.2)
    assert threading.active_count() == 3


def in_forked_child(action):
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        child = os.fork()
    if not child:
        try:
            signal.alarm(60)
            action()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert (status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) == 0, status


@not_windows("fork")
@both_backends
@in_fresh_python(OPENBLAS_NUM_THREADS="1")  # OpenBLAS's own threads can hang a fork, with or without us
def test_forking_after_and_during_use(backend):
    patch_sklearn()
    by_name = {case.entry.name: case for case in cases(backend)}
    busy = [(by_name[name], by_name[name].data(rows)) for name, rows in (("PCA", 50_000), ("KMeans", 5_000))]
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            for case, data in busy:
                run(case, *data)

    def fork_and_run(case, data, expected=None):
        def child():
            results = checked_run(case, *data)
            assert_repeats(case, results, expected or results)

        in_forked_child(child)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_busy)
        try:
            for _ in range(3):  # while the other thread is still loading the backend
                fork_and_run(*busy[0])
            for case, data in busy * 4:
                fork_and_run(case, data, run(case, *data))
        finally:
            done.set()
        running.result()
    before = [(case, run(case, *case.data())) for case in cases(backend)]
    in_forked_child(lambda: [assert_repeats(c, checked_run(c, *c.data()), results) for c, results in before])


# One arena that keeps no freed blocks, so that the cap bites at once. OpenBLAS exits if it cannot allocate.
@only_linux("a cap on address space")
@both_backends
@in_fresh_python(MALLOC_ARENA_MAX="1", MALLOC_MMAP_THRESHOLD_="65536", OPENBLAS_NUM_THREADS="1")
def test_a_memory_cap_gives_memory_error_and_the_process_lives(backend):
    linalg.solve(np.eye(500) @ np.eye(500), np.eye(500))
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    patch_sklearn()
    refused = set()
    for case in cases(backend):
        expected, large = checked_run(case, *case.data()), case.data(100_000)
        for room in 2**18, 2**22:
            try:
                with memory_cap(room):
                    signal.setitimer(signal.ITIMER_REAL, 0.05)  # a call that has room need not finish
                    try:
                        run(case, *large)
                    finally:
                        signal.setitimer(signal.ITIMER_REAL, 0)
            except MemoryError:
                refused.add(case.entry.name)
            except KeyboardInterrupt:
                pass
        assert_repeats(case, checked_run(case, *case.data()), expected)
    assert {"KMeans", "PCA", "SVC"} <= refused, refused


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def holdings():
    sys._clear_type_cache()  # it keeps up to 4,096 names that `getattr` was given
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    counts = mallinfo().counts
    return {
        "objects": sys.getallocatedblocks(),
        "heap": counts[4] + counts[7],  # hblkhd and uordblks
        "device": status_bytes("VmRSS"),
        "threads": len(os.listdir("/proc/self/task")),
        "files": len(os.listdir("/proc/self/fd")),
    }


@only_linux("these counts of the heap, threads and files")
@in_fresh_python()
def test_5000_fits_and_predictions_leak_nothing():
    patch_sklearn()
    every = cases("native", *(["onedal"] if find_spec("onedal_bindings._host") else []))
    data = [case.data() for case in every]

    def rounds_per_second(case, pair):
        checked_run(case, *pair)
        started = time.perf_counter()
        for _ in range(9):  # bounded caches fill during the first few
            run(case, *pair)
        return 9 / (time.perf_counter() - started)

    def state():
        return {**holdings(), "references": sum(sys.getrefcount(X) for X, _ in data)}

    # Each case gets an equal share of the time.
    rates = list(map(rounds_per_second, every, data))
    seconds = 5_000 / sum(
        rate * (1 + len(case.entry.methods)) for case, rate in zip(every, rates, strict=True)
    )
    # Without the GIL, Python's allocator grows to its working size during the first pass.
    for _ in range(1 + IS_FREE_THREADED):
        before = state()
        for case, pair, rate in zip(every, data, rates, strict=True):
            for _ in range(1 + int(seconds * rate)):
                run(case, *pair)
    growth = {name: count - before[name] for name, count in state().items()}
    allowed = {"objects": 1_000, "heap": 250_000, "device": 8_000_000, "threads": os.cpu_count()}
    assert all(count <= allowed.get(name, 0) for name, count in growth.items()), growth
