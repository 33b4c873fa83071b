"""``pip install .`` on a machine that cannot compile the kernels."""

import os
import shutil
import sysconfig

import pytest

from tests.plugin.environment import Environment
from tests.subprocesses import ROOT, python

BANNER = "import sys, sklearnex_uxl; sklearnex_uxl.patch_sklearn(); assert 'numpy' not in sys.modules"


@pytest.fixture
def environment(tmp_path):
    return Environment(tmp_path / "environment")


def install(environment, *options, **variables):
    path = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]  # with CMake and Ninja
    words = "install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--force-reinstall"
    return environment.python("-m", "pip", *words, *options, ROOT, PATH=path, **variables)


def assert_is_pure(environment, advice):
    environment.python(ROOT / "tests/installation/main_job.py", "blas")
    info = environment.python("-m", "sklearnex_uxl", "--info")
    assert not info.stderr
    for text in info.stdout, environment.python("-c", BANNER).stderr:
        assert "This is a pure-Python install: it lacks the compiled kernels" in text
        assert advice in text and "install GCC 12 or later" in text


def test_with_no_compiler(environment):
    install(environment, CXX="/nowhere")
    assert_is_pure(environment, "no C++ compiler was found")


def test_with_a_compiler_that_is_too_old(environment, tmp_path):
    (compiler := tmp_path / "old-c++").write_text(f'#!/bin/sh\nexec {shutil.which("c++")} "$@" -std=c++17\n')
    compiler.chmod(0o755)
    install(environment, CXX=str(compiler))
    assert_is_pure(environment, "lacks parts of C++20")


def test_without_pythons_headers(environment):
    install(environment, "-Ccmake.define.Python_INCLUDE_DIR=/nowhere")
    assert_is_pure(environment, "Python's C headers were not found")


def test_when_asked_to_compile_nothing(environment):
    install(environment, SKLEARNEX_UXL_PURE_PYTHON="1")
    assert_is_pure(environment, "unset SKLEARNEX_UXL_PURE_PYTHON")


def test_a_build_that_must_compile_stops(environment):
    done = install(environment, CXX="/nowhere", SKLEARNEX_UXL_PURE_PYTHON="0", status=1)
    assert "the kernels cannot be compiled: no C++ compiler was found" in " ".join(done.stderr.split())


def test_a_compiled_install_has_a_banner_of_one_line():
    assert python("-c", BANNER).stderr == "sklearnex-uxl is accelerating scikit-learn\n"
