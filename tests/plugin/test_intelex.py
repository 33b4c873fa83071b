"""Patching with scikit-learn-intelex too. It comes from the environment that ``make`` calls ``.peer``."""

from pathlib import Path

import pytest
import sklearn

from tests.subprocesses import ROOT, python

pytestmark = pytest.mark.x86_64("scikit-learn-intelex")

PRELUDE = f"""
import glob, sys
sys.path += glob.glob({str(ROOT / ".peer/lib/python*/site-packages")!r})
import numpy as np, sklearnex_uxl as ours

def fitted_by():
    from sklearn.linear_model import Ridge
    X = np.random.default_rng(0).normal(size=(50_000, 4))
    with ours.profile() as report:
        assert np.allclose(Ridge().fit(X, X[:, 0]).coef_[0], 1, atol=1e-3)
    return Ridge.__module__.partition(".")[0], [call.backend for call in report.calls]

PEER, OURS = ("sklearnex", []), ("sklearn", ["native"])
"""


def warnings_of(program, **variables):
    lines = python("-c", PRELUDE + program, **variables).stderr.splitlines()
    return [line for line in lines if "Warning" in line]


def test_after_its_patch_ours_warns_and_stays_out():
    first, second = warnings_of("""
import sklearnex
sklearnex.patch_sklearn()
ours.patch_sklearn()
assert not ours.sklearn_is_patched()
with ours.accelerated():
    assert fitted_by() == PEER
sklearnex.unpatch_sklearn()
ours.patch_sklearn()
assert fitted_by() == OURS
""")
    for warning in (first, second):
        assert warning.startswith("<string>:")
        assert "scikit-learn-intelex has patched scikit-learn, so sklearnex-uxl does not" in warning


@pytest.mark.parametrize("start", ["import sklearnex; ours.patch_sklearn()", "import sklearnex"])
def test_its_patch_after_ours_warns_once(start):
    program = f"""
{start}
assert fitted_by() == OURS
sklearnex.patch_sklearn()
assert fitted_by() == PEER
sklearnex.unpatch_sklearn()
assert fitted_by() == OURS
ours.unpatch_sklearn()
assert type(sys.modules["sklearn.svm"]) is type(sys)
"""
    (warning,) = warnings_of(program, SKLEARNEX_UXL="0" if "ours" in start else "1")
    assert warning.startswith("<string>:")
    assert "scikit-learn-intelex is patching scikit-learn on top of sklearnex-uxl" in warning


def test_its_global_patch_inside_the_import_of_scikit_learn(tmp_path):
    stock = Path(sklearn.__file__)
    (copy := tmp_path / "sklearn").mkdir()
    for entry in stock.parent.iterdir():
        if entry.name not in ("__init__.py", "__pycache__"):
            (copy / entry.name).symlink_to(entry)
    (copy / "__init__.py").write_text(stock.read_text() + "\nimport sklearnex\nsklearnex.patch_sklearn()\n")
    program = "assert fitted_by() == PEER"
    (warning,) = warnings_of(program, SKLEARNEX_UXL="1", PYTHONPATH=str(tmp_path))
    assert "scikit-learn-intelex has patched scikit-learn" in warning
