"""``python -m sklearnex_uxl``, compared with ``python`` itself."""

import json
import os
import py_compile
import zipapp

import pytest

from tests.subprocesses import python
from tests.system import INTERRUPTED, link

US = "-m", "sklearnex_uxl"

SELF_PORTRAIT = """
import pickle, sys, __main__
class Point: pass
print(sys.argv, sys.path, __name__, vars(__main__) is globals(), sorted(globals()))
print(globals().get("__file__"), __package__, __spec__ and __spec__.name)
print(type(__loader__), type(__builtins__))
print(type(pickle.loads(pickle.dumps(Point()))))
"""


def assert_as_python(*words, flags=(), **options):
    ours, plain = (python(*flags, *start, *words, status=None, **options) for start in (US, ()))
    assert (ours.returncode, ours.stdout, ours.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    return ours


@pytest.fixture
def programs(tmp_path):
    package = tmp_path / "package"
    package.mkdir()
    for name in "script.py", "données 数据.py", "package/__main__.py", "package/module.py":
        (tmp_path / name).write_text(SELF_PORTRAIT)
    link(tmp_path / "link.py", package / "module.py")
    py_compile.compile(tmp_path / "script.py", tmp_path / "compiled.pyc")
    zipapp.create_archive(package, tmp_path / "archive.pyz")
    return tmp_path


@pytest.mark.parametrize(
    "start",
    [
        ["script.py"],
        ["./package/../script.py"],
        ["--", "script.py"],
        ["données 数据.py"],
        ["link.py"],
        ["compiled.pyc"],
        ["package"],
        ["archive.pyz"],
        ["-m", "package"],
        ["-mpackage.module"],
        ["-c", SELF_PORTRAIT],
        ["-"],
    ],
    ids=lambda start: start[0],
)
def test_the_program_sees_what_it_would_under_python(programs, start):
    arguments = "--profile", "-m", "two words", "", "--", "-h"
    assert assert_as_python(*start, *arguments, cwd=programs, stdin=SELF_PORTRAIT).returncode == 0


@pytest.mark.parametrize("start", [["typed.py"], ["-m", "typed"], ["-c", "import typed"]], ids=str)
def test_the_programs_annotations_are_its_own(tmp_path, start):
    (tmp_path / "typed.py").write_text(
        "import sys\nrows: int = 1\nprint(sys.modules[__name__].__annotations__)"
    )
    assert assert_as_python(*start, cwd=tmp_path).stdout == "{'rows': <class 'int'>}\n"


def test_an_indented_command_runs_where_python_runs_it():
    ours, plain = (python(*start, "-c", "\n  print(1)\n  print(2)\n", status=None) for start in (US, ()))
    assert (ours.returncode, ours.stdout) == (plain.returncode, plain.stdout)


@pytest.mark.parametrize("start", ["script.py", "package"])
def test_a_safe_path_stays_safe(programs, start):
    assert assert_as_python(start, flags=["-P"], cwd=programs).returncode == 0


@pytest.mark.parametrize(
    "start", [["own.py"], ["-m", "own"], ["-c", "import own"]], ids=lambda start: start[0]
)
def test_the_programs_own_modules_win_over_the_standard_librarys(tmp_path, start):
    for name in "logging", "html", "argparse", "time", "os":
        (tmp_path / f"{name}.py").write_text("OWN = True")
    for package in "json", "pathlib":
        (tmp_path / package).mkdir()
    (tmp_path / "json" / "__init__.py").write_text("OWN = True")
    (tmp_path / "json" / "decoder.py").write_text("OWN = True")
    (tmp_path / "own.py").write_text(
        "import logging, html, argparse, json.decoder, time, os, pathlib\n"
        "print([hasattr(each, 'OWN') for each in (logging, html, argparse, json.decoder, time, os, pathlib)])"
    )
    assert assert_as_python(*start, cwd=tmp_path).stdout == f"{[True] * 4 + [False] * 3}\n"


def test_a_program_with_a_logging_py_of_its_own_is_accelerated(tmp_path):
    (tmp_path / "logging.py").write_text(
        "import os\n"
        "OWN = True\n"
        "__path__ = [os.path.dirname(os.__file__) + '/logging']\n"
        "exec(open(os.path.dirname(os.__file__) + '/logging/__init__.py').read())"
    )
    (tmp_path / "own.py").write_text(
        "import logging, numpy, sklearn.svm\n"
        "assert logging.OWN\n"
        "sklearn.svm.SVR().fit(X := numpy.random.rand(2000, 5), X[:, 0])"
    )
    assert "Accelerated 1 of 1" in python(*US, "--profile", "own.py", cwd=tmp_path).stderr


def test_files_in_the_working_folder_do_not_shadow_our_imports(programs):
    for name in "argparse", "logging", "json":
        (programs / f"{name}.py").write_text("raise SystemExit('shadowed')")
    assert assert_as_python("package/module.py", cwd=programs).returncode == 0


TEXT = 'text = """é\n"""\nprint(ascii(text))\n'
SAVED_FORMS = {
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom and crlf": TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
    "coding line": f"#!/usr/bin/env python\n# coding: latin-1\n{TEXT}".encode("latin-1"),
    "no last newline": TEXT.rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_script_is_decoded_as_python_decodes_it(tmp_path, form):
    (tmp_path / "script.py").write_bytes(SAVED_FORMS[form])
    assert assert_as_python("script.py", cwd=tmp_path).stdout == "'\\xe9\\n'\n"


ENDINGS = {
    "status": ("import sys; sys.exit(3)", 3),
    "message": ("import sys; sys.exit('no')", 1),
    "error": ("def f():\n    1 / 0\nf()", 1),
    "chain": ("try:\n    1 / 0\nexcept Exception as error:\n    raise ExceptionGroup('g', [error])", 1),
    "syntax": ("x = (", 1),
    "interrupt": ("raise KeyboardInterrupt", INTERRUPTED),
    "own hook": (
        "import sys, traceback\nsys.excepthook = lambda *error: print(traceback.extract_tb(error[2]))\n1 / 0",
        1,
    ),
    "after the end": (
        "import atexit, sys, threading\nx = 1\natexit.register(lambda: print(sys.modules['__main__'].x))\n"
        "threading.Timer(0.01, lambda: print(x + 1)).start()",
        0,
    ),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_script_ends_with_pythons_traceback_and_status(tmp_path, ending):
    source, status = ENDINGS[ending]
    (tmp_path / "script.py").write_text(source)
    assert assert_as_python("script.py", cwd=tmp_path).returncode == status


@pytest.mark.parametrize("start", [["missing.py"], ["-m", "missing"], ["."], ["-m", "bad"], ["-c", "1 / 0"]])
def test_other_failures_are_pythons_too(tmp_path, start):
    (tmp_path / "bad.py").write_text("1 / 0")
    assert assert_as_python(*start, cwd=tmp_path).returncode != 0


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "name a script"),
        (["-m"], "-m needs an argument"),
        (["--profil", "-c", ""], "--profil"),
        (["--autoload", "yes"], "status"),
        (["--device", "abacus", "-c", ""], "cpu"),
        (["--device", "abacus", "-c", ""], "--device cannot be 'abacus'"),
        (["--profile-json", "no/such/folder.json", "-c", ""], "folder.json"),
    ],
)
def test_a_bad_option_gets_a_message(words, complaint):
    assert complaint in python(*US, *words, status=2).stderr.splitlines()[-1]


def test_a_failing_script_is_accelerated_logged_and_profiled(tmp_path):
    (tmp_path / "script.py").write_text("""
import os
import numpy as np
from sklearn.linear_model import Ridge
X = np.random.default_rng(0).normal(size=(50_000, 20))
model = Ridge().fit(X, X[:, 0])
os.chdir("..")
model.predict(X[:, :3])
""")
    options = "--profile", "--verbose", "--profile-json", "calls.json", "--device", "cpu"
    errors = python(*US, *options, "script.py", cwd=tmp_path, status=1).stderr
    fit, predict = json.loads((tmp_path / "calls.json").read_text())["calls"]
    assert (fit["method"], fit["reason"], predict["backend"]) == ("fit", None, "sklearn")
    assert f"sklearnex-uxl: Ridge.fit: {fit['backend']} (cpu)" in errors
    assert "ValueError: X has 3 features" in errors
    assert f"sklearnex_uxl{os.sep}" not in errors and "runpy" not in errors
    assert errors.endswith("Accelerated 1 of 2 intercepted calls.\n")
