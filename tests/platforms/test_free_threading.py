"""What a Python without the GIL demands. Others pass too."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from sklearnex_uxl.thread_variable import ThreadVariable
from tests.comparison import eagerly, on
from tests.subprocesses import python
from tests.system import IS_FREE_THREADED


def test_a_thread_that_starts_during_a_call_is_no_part_of_it():
    class Starting(Ridge):
        def __setattr__(self, name, value):
            if name == "coef_" and not hasattr(self, name):
                pool.submit(int).result()
            super().__setattr__(name, value)

    def fit_twice():
        with eagerly("native") as report:
            Ridge().fit(np.eye(50, 3), np.arange(50))
            model.fit(np.eye(50, 3), np.arange(50))
        return [(call.estimator, call.backend) for call in report.calls]

    X = np.random.default_rng(0).random((500, 4))
    with ThreadPoolExecutor(1) as pool:
        with on("native"):
            model = Starting().fit(X, X[:, 0].copy())
        data = weakref.ref(X)
        del X
        gc.collect()
        assert data() is None
        assert pool.submit(fit_twice).result() == [("Ridge", "native"), ("Starting", "native")]


def test_a_thread_variable_nests_and_stays_in_its_thread():
    variable = ThreadVariable("default")
    outer = variable.set("outer")
    inner = variable.set("inner")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(variable.set, "other").result() == "default"
    assert variable.get() == "inner"
    variable.reset(inner)
    assert variable.get() == "outer"
    variable.reset(outer)
    assert variable.get() == "default"


@pytest.mark.skipif(not IS_FREE_THREADED, reason="this Python has a GIL")
@pytest.mark.parametrize("backend", ["native", "onedal"])
def test_the_gil_stays_off(backend):
    code = f"""
import sys, numpy as np
from sklearn.linear_model import Ridge
from tests.comparison import on
with on({backend!r}):
    Ridge().fit(X := np.random.rand(500, 4), X[:, 0])
print(sys._is_gil_enabled())
"""
    done = python("-c", code)
    assert (done.stdout, done.stderr) == ("False\n", "")
