"""The choice of vector width, on emulated CPUs that fault on any wider instruction."""

import sys
from importlib.util import find_spec

import pytest

from sklearnex_uxl._backends.native import library
from tests.subprocesses import run

pytestmark = [pytest.mark.emulation, pytest.mark.x86_64("a choice of vector widths")]

# Without NumPy, which takes seconds to import under emulation.
RUNNABLE = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location("_cpu", sys.argv[1])
print(*importlib.util.module_from_spec(spec).widths())
"""

JOB = """
import numpy as np
from sklearn.cluster import KMeans
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeClassifier
from sklearnex_uxl import accelerated, config_context, profile
from sklearnex_uxl._backends.native import library

X = np.random.default_rng(0).normal(size=(300, 5))
for model, y, backend in [
    (KMeans(3, random_state=0), None, "native"),
    (DecisionTreeClassifier(max_depth=3, random_state=0), X[:, 0] > X[:, 1], "native"),
    (Ridge(), X[:, 0], "native"),
    (Ridge(), X[:, 0], "onedal"),
]:
    expected = model.fit(X, y).predict(X)
    with accelerated(), config_context(policy="always", backend=backend), profile() as report:
        np.testing.assert_allclose(model.fit(X, y).predict(X), expected, atol=1e-12)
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
    assert find_spec(f"{library.__package__}._kernels_avx2"), "there is no wider build to pass over"
    assert emulated("Nehalem", "-c", JOB).strip() == "baseline"
