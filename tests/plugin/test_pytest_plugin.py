"""``pytest -p sklearnex_uxl``."""

import pytest

from tests.subprocesses import python

SUITE = """
import numpy as np
from sklearn.linear_model import Ridge

def test_accelerated(caplog):
    caplog.set_level("INFO", "sklearnex_uxl")
    X = np.random.default_rng(0).normal(size=(50_000, 20))
    Ridge().fit(X, X[:, 0])
    assert caplog.messages[-1].endswith("(cpu)")
"""


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_suite_is_accelerated_with_or_without_xdist(tmp_path, workers):
    (tmp_path / "test_suite.py").write_text(SUITE)
    options = "-p", "sklearnex_uxl", "-p", "xdist.plugin", "-n", workers, "-W", "error"
    done = python("-m", "pytest", *options, cwd=tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    assert "is accelerating scikit-learn" in done.stdout
    assert " 1 passed in " in done.stdout


def test_without_the_option_pytest_loads_nothing_of_ours(tmp_path):
    (tmp_path / "test_suite.py").write_text(
        "import sys\ndef test(): assert 'sklearnex_uxl' not in sys.modules"
    )
    python("-m", "pytest", cwd=tmp_path)
