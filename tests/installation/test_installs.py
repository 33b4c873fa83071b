"""Installs the committed source in a new environment. It compiles, so only ``make test-install`` runs it."""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.installation
CHECKOUT = Path(__file__).parents[2]

MAIN_JOB = """
import sys, numpy as np, sklearnex_uxl
from sklearn.linear_model import Ridge
X = np.random.default_rng(0).normal(size=(50_000, 8))
stock = Ridge().fit(X, X[:, 0]).coef_
sklearnex_uxl.patch_sklearn()
with sklearnex_uxl.config_context(backend=sys.argv[1]), sklearnex_uxl.profile() as report:
    np.testing.assert_allclose(Ridge().fit(X, X[:, 0]).coef_, stock, atol=1e-12)
print(report.calls[0].backend)
"""


def run(*command, cwd="/", env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """From a git URL, in an isolated build. One vector width shows as much as three."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--no-deps", "-w", folder, "-Ccmake.define.SKLEARNEX_UXL_WIDTHS=baseline"]
    run(sys.executable, "-m", "pip", "wheel", *options, f"git+{CHECKOUT.as_uri()}")
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def python(wheel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/python", "-m", "pip", "install", wheel)
    yield folder / "bin/python"
    shutil.rmtree(folder)


@pytest.mark.parametrize("backend", ["onedal", "native"])
def test_the_main_job_runs_with_no_library_path(python, backend):
    assert run(python, "-c", MAIN_JOB, backend, env={}) == backend


@pytest.mark.onedal
def test_onedal_is_found_under_another_prefix(python, wheel, tmp_path):
    run(python, "-m", "pip", "install", "--no-deps", "--target", tmp_path, wheel)
    assert run(python, "-c", MAIN_JOB, "onedal", env={"PYTHONPATH": str(tmp_path)}) == "onedal"


def test_without_onedal_it_still_accelerates_and_says_why(python):
    run(python, "-m", "pip", "uninstall", "-y", "daal")
    assert run(python, "-c", MAIN_JOB, "auto") == "native"
    reason = (
        "the daal package is not installed" if platform.machine() == "x86_64" else "no oneDAL wheel exists"
    )
    assert reason in run(python, "-m", "sklearnex_uxl", "--info")
