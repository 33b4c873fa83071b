"""What must hold of the build for aarch64."""

import os
import platform
import re
import shutil
import sys

import pytest

from onedal_bindings import OneDALUnavailable, _library
from sklearnex_uxl.backends.native import library
from tests.subprocesses import python, run

on_arm = pytest.mark.skipif(platform.machine() != "aarch64", reason="make test-arm runs it")


@on_arm
def test_the_kernels_are_made_of_neon_instructions():
    assert library.widths() == ["baseline"]
    assert library.kernels().vector_bytes == 16
    objdump = shutil.which("aarch64-linux-gnu-objdump") or "objdump"
    code = run(objdump, "-d", "--no-show-raw-insn", library.kernels().__file__).stdout
    # Products in both precisions, widening loads, comparison masks, roots and transposes.
    for instruction in ("fmla.*2d", "fmla.*4s", "fcvtl.*2d", "addv.*4s", "fsqrt.*2d", "trn1.*4s"):
        assert re.search(rf"\t{instruction}", code), instruction
    assert not re.search(r"\bz\d+\.[bhsd]\b", code), "SVE would end the process on many CPUs"


@on_arm
@pytest.mark.skipif("QEMU_CPU" not in os.environ, reason="only an emulator can change the CPU")
@pytest.mark.parametrize(("cpu", "expected"), [("neoverse-n1", "False"), ("a64fx", "True")])
def test_sve_is_detected(cpu, expected):
    code = f"import runpy; print(runpy.run_path({_library.__file__!r})['_has_sve']())"
    assert python("-c", code, QEMU_CPU=cpu).stdout.strip() == expected


def test_onedal_is_not_loaded_on_a_cpu_without_sve(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    monkeypatch.setattr(_library, "_EXTENSION", "this")  # any module that exists, and was never imported
    monkeypatch.setattr(_library, "_has_sve", lambda: False)
    monkeypatch.setattr(_library, "_failure", _library._failure.__wrapped__)
    with pytest.raises(OneDALUnavailable, match="needs SVE, which this CPU lacks"):
        _library.version()
    assert "this" not in sys.modules
