"""The choice of vector width, on emulated CPUs that fault on any wider instruction."""

import sys
from importlib.util import find_spec

import pytest

from sklearnex_uxl.backends.native import library
from tests.subprocesses import run

pytestmark = [pytest.mark.emulation, pytest.mark.x86_64("a choice of vector widths")]

# Without NumPy, which takes seconds to import under emulation.
RUNNABLE = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("_cpu", sys.argv[1])
spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
print(*module.widths())
"""

JOB = """
import sys

class WithoutFrames:  # scikit-learn imports them if it can, which takes seconds here
    def find_spec(name, path, target):
        if name in ("pandas", "pyarrow", "polars"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, WithoutFrames)
import numpy as np
from sklearn.linear_model import Ridge
from sklearn.svm import SVR
from sklearnex_uxl import accelerated, config_context, profile
from sklearnex_uxl.backends.native import library

X = np.random.default_rng(0).normal(size=(100, 5))
for model, y, backend in [
    (SVR(shrinking=False), X[:, 0], "native"),
    (Ridge(), X[:, 0], "native"),
    (Ridge(), X[:, 0], "onedal"),
]:
    expected = model.fit(X, y).predict(X)
    with accelerated(), config_context(policy="always", backend=backend), profile() as report:
        np.testing.assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-9)
    assert {call.backend for call in report.calls} == {backend}, report
print(library.width())
"""


def emulated(cpu, *words):
    return run("env", "-u", "OPENBLAS_CORETYPE", "qemu-x86_64", "-cpu", cpu, sys.executable, *words).stdout


@pytest.mark.parametrize(
    ("cpu", "widths"),
    [("SandyBridge", ["baseline"]), ("Haswell,-fma", ["baseline"]), ("Haswell", ["avx2", "baseline"])],
)
def test_a_width_is_offered_only_with_all_its_instructions(cpu, widths):
    assert emulated(cpu, "-c", RUNNABLE, find_spec(f"{library.__package__}._cpu").origin).split() == widths


def test_a_cpu_without_avx_gets_the_baseline_kernels_and_stocks_answers():
    wider = [find_spec(f"{library.__package__}._kernels_{width}") for width in ("avx2", "avx512")]
    assert any(wider), "there is no wider build to pass over"
    assert emulated("Nehalem", "-c", JOB).strip() == "baseline"
