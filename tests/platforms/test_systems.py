"""What differs between Linux, macOS and Windows: missing calls, paths, encodings and the C++ library."""

import json
import os
from pathlib import Path

import numpy as np
import psutil
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeRegressor

from sklearnex_uxl import system
from sklearnex_uxl.backends.native import library, neighbours
from sklearnex_uxl.stock.fingerprints import source, table
from tests.comparison import assert_same, on
from tests.plugin.environment import Environment
from tests.subprocesses import python
from tests.system import IS_WINDOWS, only_linux

SEARCH = """
import multiprocessing, numpy as np, sklearnex_uxl
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score

def backend_of_a_fit():
    with sklearnex_uxl.profile() as report:
        Ridge().fit(X, y)
    return report.calls[0].backend

X = np.random.default_rng(0).normal(size=(100_000, 10))
y = X[:, 0] + X[:, 1] ** 2
if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(multiprocessing.get_start_method(), pool.apply(backend_of_a_fit))
    with sklearnex_uxl.profile() as report:
        scores = cross_val_score(Ridge(), X, y, cv=2, n_jobs=2)
    print(*(call.backend for call in report.calls if call.method == "fit"))
    sklearnex_uxl.unpatch_sklearn()
    np.testing.assert_allclose(scores, cross_val_score(Ridge(), X, y, cv=2))
"""
AS_MACOS = {} if IS_WINDOWS else {"PYTHONPATH": str(Path(__file__).with_name("as_macos"))}


@pytest.mark.parametrize("way_in", ["command line", "auto-loading"])
def test_spawned_workers_are_accelerated_in_folders_with_spaces_and_accents(tmp_path, way_in):
    environment = Environment(tmp_path / "mon Python à moi")
    (script := environment.folder / "größe 数据.py").write_text(SEARCH)
    if way_in == "auto-loading":
        environment.autoload("on", **AS_MACOS)
    start = ["-m", "sklearnex_uxl"] if way_in == "command line" else []
    assert environment.python(*start, script, **AS_MACOS).stdout == "spawn native\nnative native\n"


def test_no_file_is_read_or_written_in_the_locales_encoding(tmp_path):
    """On Windows that is a code page, which lacks most characters."""
    environment = Environment(tmp_path / "environment")
    (environment.folder / "模型.py").write_text(
        "import numpy as np, sklearn.linear_model\n"
        "class 模型(sklearn.linear_model.Ridge): pass\n"
        "模型().fit(X := np.random.rand(50_000, 20), X[:, 0])\n",
        "utf-8",
    )
    strict = "-X", "warn_default_encoding", "-W", "always::EncodingWarning", "-m", "sklearnex_uxl"
    reports = "--profile", "--profile-json", "é.json", "--profile-html", "é.html", "--verify"
    errors = environment.python(*strict, "--autoload", "on", "--info", *reports, "模型.py").stderr
    assert not [line for line in errors.splitlines() if "EncodingWarning" in line and "sklearnex" in line]
    (call,) = json.loads((environment.folder / "é.json").read_bytes())["calls"]
    assert (call["estimator"], call["backend"]) == ("模型", "native")
    assert "模型" in (environment.folder / "é.html").read_text("utf-8")


@only_linux("these calls to take away")
def test_a_fit_needs_none_of_the_calls_that_windows_lacks():
    code = """
import os, numpy as np, pytest, sklearn.linear_model
for name in "sched_getaffinity", "register_at_fork", "RTLD_LOCAL", "RTLD_GLOBAL", "fork":
    vars(os).pop(name, None)
import onedal_bindings
from tests.comparison import assert_as_stock
X = np.random.default_rng(0).random((10_000, 5))
assert_as_stock(lambda: sklearn.linear_model.Ridge().fit(X, X[:, 0]))
"""
    python("-c", code)


@pytest.mark.parametrize(
    ("name", "reason"), [("win32", "Microsoft's C++ ABI"), ("darwin", "no release for macOS")]
)
def test_info_says_why_there_is_no_onedal(name, reason):
    code = f"""
import sys, types, onedal_bindings._library as library
library.sys = types.SimpleNamespace(platform={name!r})
from sklearnex_uxl.plugin.info import describe_installation
print(describe_installation())
"""
    lines = python("-c", code).stdout.splitlines()
    (line,) = [line for line in lines if line.startswith("  onedal: unavailable: ")]
    assert reason in line
    assert f"  native: {library.width()} kernels" in lines


def test_the_machine_is_described():
    assert 1 <= system.usable_cpus() <= os.cpu_count()
    assert 2**28 < system.memory_bytes() <= psutil.virtual_memory().total
    assert system.cpu_model() != "unknown model" or "QEMU_CPU" in os.environ


def test_scikit_learns_files_are_known_with_either_line_end(tmp_path, monkeypatch):
    """Otherwise each program would parse them to find that nothing has changed."""
    file, digest = "cluster/_kmeans.py", source.file_digest.__wrapped__
    (tmp_path / "cluster").mkdir()
    (tmp_path / file).write_text((source.ROOT / file).read_text("utf-8"), "utf-8", newline="\r\n")
    assert digest(file) == table.load()["files"][file]
    monkeypatch.setattr(source, "ROOT", tmp_path)
    assert digest(file) == table.load()["files"][file]


@pytest.mark.parametrize("borrows", [False, True], ids=["as chosen", "by stock's selection"])
def test_a_kd_tree_orders_its_rows_as_stocks_library_does(monkeypatch, borrows):
    if borrows:
        monkeypatch.setattr(neighbours, "_orders_as_ours", lambda partition: False)
    X = np.random.default_rng(0).integers(12, size=(9_000, 3)).astype(float)

    def search():
        model = NearestNeighbors(algorithm="kd_tree").fit(X)
        return model._tree.get_arrays()[1].copy(), model.kneighbors(X[:500]), model.radius_neighbors(X[:50])

    expected = search()
    with on("native"):
        assert_same(search(), expected, 0)


def test_a_capsule_of_another_function_is_refused():
    from scipy.linalg.cython_blas import __pyx_capi__ as functions

    with pytest.raises(ValueError, match="no partition"):
        neighbours._kd_tree(np.eye(40), 2, 1, functions["ddot"])


@pytest.mark.parametrize("leaves", [6, 11, 23, 50])
def test_equal_gains_leave_the_heap_as_in_stocks_library(leaves):
    """All the nodes of a level gain the same."""
    X = (np.arange(128)[:, None] >> np.arange(7) & 1).astype(np.float32)
    y, model = np.arange(128.0), DecisionTreeRegressor(max_leaf_nodes=leaves, random_state=0)
    expected = model.fit(X, y).apply(X)
    with on("native"):
        assert_same(model.fit(X, y).apply(X), expected)
