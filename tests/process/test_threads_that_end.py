"""A thread that is stopped from outside while it is in a kernel."""

import ctypes
import threading
import time

import numpy as np
from sklearn.svm import SVR

from tests.comparison import both_backends, on
from tests.subprocesses import PATIENCE, in_fresh_python, python


@in_fresh_python()
def test_an_exception_set_for_a_worker_thread_ends_its_kernel():
    """That is how stopit and func_timeout keep a time limit. Left alone, this fit would run for hours."""
    X, stopped = np.random.default_rng(0).random((200_000, 30)), []

    def fit():
        with on("native", only="SVR"):
            SVR().fit(X[:500], X[:500, 0])
            stopped.append(False)
        try:
            with on("native"):
                SVR(C=1e6, epsilon=0, tol=1e-12, gamma=5).fit(X, X[::-1, 0])
        except TimeoutError:
            stopped.append(True)

    (worker := threading.Thread(target=fit, daemon=True)).start()
    while not stopped:
        time.sleep(0.05)
    time.sleep(1)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker.ident), ctypes.py_object(TimeoutError))
    worker.join(PATIENCE / 4)
    assert stopped == [False, True]


@both_backends
def test_exit_with_a_daemon_thread_in_a_kernel_prints_nothing(backend):
    code = f"""
import threading, time, numpy as np
from sklearn.svm import SVC
from tests.comparison import on

def fit():
    X = np.random.rand(100_000, 20)
    with on({backend!r}):
        SVC().fit(X[:500], X[:500, 0] > 0.5)
    loaded.set()
    with on({backend!r}):
        SVC().fit(X, X[::-1, 0] > 0.5)

loaded = threading.Event()
threading.Thread(target=fit, daemon=True).start()
loaded.wait()
time.sleep(0.5)
"""
    assert python("-c", code).stderr == ""
