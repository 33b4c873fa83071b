"""A backend in a package of its own, installed beside us."""

import shutil

import pytest

from tests.plugin.environment import Environment
from tests.subprocesses import ROOT
from tests.system import link

BROKEN = """
from sklearnex_uxl.backend import Backend

class NoCard(Backend):
    def __init__(self):
        raise RuntimeError("no card was found")

class Late(Backend):
    priority = 1000
    def kernel(self, operation):
        raise OSError("the driver is too old")
    def describe(self):
        raise OSError("the driver is too old")
"""
ENTRY_POINTS = """
[sklearnex_uxl.backends]
no_card = broken:NoCard
late = broken:Late
no_module = absent:Backend
no_backend = builtins:dict
"""

COMPARISON = """
import numpy as np, pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearnex_uxl import explain
from tests.comparison import assert_same, eagerly, on

random = np.random.default_rng(0)
X = random.normal(size=(6_000, 5)) * [1, 2, 3, 4, 0] + 50
y, weights = X[:, 0] + random.normal(size=len(X)), random.uniform(size=len(X))
for model in PCA(3), LinearRegression(), Ridge():
    method, extra = ("transform", {}) if isinstance(model, PCA) else ("predict", {"sample_weight": weights})
    expected = getattr(clone(model).fit(X, y, **extra), method)(X)
    with eagerly() as report:
        assert_same(getattr(model.fit(X, y, **extra), method)(X), expected)
    assert [call.backend for call in report.calls] == ["example", "example"], report

with eagerly():
    assert explain(Ridge(), X[:100], y[:100]).backend in ("native", "onedal")
with on("example"):
    Ridge().fit(X[:100], y[:100])
with eagerly("example"):
    assert "columns do not fit" in explain(Ridge(), np.zeros((1_002, 1_001)), y[:1_002]).reason
    X[7, 1] = np.nan
    with pytest.raises(ValueError, match="Input X contains NaN"):
        Ridge().fit(X, y)
"""


@pytest.fixture(scope="module")
def with_vendors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vendors")
    environment = Environment(folder / "environment")
    source = shutil.copytree(ROOT / "examples" / "vendor_backend", folder / "source")
    environment.python("-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", source)
    info = environment.site / "broken-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: broken\nVersion: 1\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    (environment.site / "broken.py").write_text(BROKEN)
    link(folder / "environment" / "tests", ROOT / "tests")
    return environment


def test_the_example_takes_calls_with_stocks_answers_while_broken_backends_are_skipped(with_vendors):
    assert not with_vendors.python("-c", COMPARISON).stderr


def test_info_lists_each_backend_and_why_it_failed(with_vendors):
    info = with_vendors.python("-m", "sklearnex_uxl", "--info").stdout
    for line in [
        "\nCPU: ",
        "\nAuto-loading is off.",
        "  example: NumPy ",
        "  no_card: unavailable: no card was found",
        "  no_module: unavailable: No module named 'absent'",
        "  no_backend: unavailable: its entry point gives a dict, not a Backend",
        "  late: loaded, but cannot describe itself: the driver is too old",
    ]:
        assert line in info
    assert "Left stock" not in info
