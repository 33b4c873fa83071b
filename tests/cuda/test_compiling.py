"""NVRTC compiles every kernel, with or without a GPU, and its machine code is kept."""

import sys
from unittest import mock

import pytest

from sklearnex_uxl.backends.cuda import compiler
from sklearnex_uxl.operations.contract import Declined
from tests.cuda.emulator import kernels_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tests install NVRTC only on Linux")
DOUBLE = "REAL=double NORM="
VARIANTS = {
    "boosting_rows": [""],
    "boosting_tree": [""],
    "dbscan": ["REAL=float NORM=kFusedSquares", DOUBLE + "kChebyshev"],
    "hdbscan": [DOUBLE + "kSquares"],
    "kd_tree": ["NORM=kManhattan"],
    "kernel_density": [DOUBLE + "kFusedSquares SHAPE=gaussian", DOUBLE + "kSquares SHAPE=cosine"],
    "panels": ["REAL=float"],
    "silhouette": [DOUBLE + "kProducts"],
    "smo": ["FUSES=0"],
    "svm_matrix": [DOUBLE + "kFusedSquares FUSES=0", DOUBLE + "kProducts FUSES=1"],
    "tree_walks": [""],
    "tsne": ["DIMS=2", "DIMS=3"],
}
PANELS = "panels", (("REAL", "float"),), 90


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize("source", sorted(path.stem for path in compiler.SOURCES.glob("*.cu")))
def test_every_source_compiles_for_an_old_card_and_a_new_one(source):
    for variant, architecture in ((VARIANTS[source][0], 90), (VARIANTS[source][-1], 75)):
        code = compiler.machine_code(
            source, tuple(tuple(each.split("=")) for each in variant.split()), architecture
        )
        assert code.startswith(b"\x7fELF")
        assert kernels_in(source) and all(name.encode() in code for name in kernels_in(source))


def test_machine_code_is_kept_and_a_damaged_file_is_replaced(cache):
    code = compiler.machine_code(*PANELS)
    with mock.patch.object(compiler, "_compiled", side_effect=AssertionError):
        assert compiler.machine_code(*PANELS) == code
    (kept,) = cache.rglob("panels-*")
    kept.write_bytes(kept.read_bytes()[:-100])
    assert compiler.machine_code(*PANELS) == code == kept.read_bytes()[32:]


def test_a_cache_that_cannot_be_written_costs_only_time(cache):
    (cache / "sklearnex-uxl").write_text("in the way")
    assert compiler.machine_code(*PANELS).startswith(b"\x7fELF")


def test_a_card_that_nvrtc_does_not_know_is_declined():
    with pytest.raises(Declined, match="NVRTC cannot compile panels"):
        compiler.machine_code(*PANELS[:2], 999)
