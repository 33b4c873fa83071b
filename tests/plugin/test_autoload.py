"""Auto-loading: turning it on, undoing it, and what a damaged installation does."""

import os
import shutil

import pytest

from tests.plugin.environment import PACKAGES, PROGRAM
from tests.subprocesses import python
from tests.system import EXTENSION_SUFFIX, not_windows

BOTH = ["Ridge", "PCA"]


def test_installing_alone_changes_nothing(environment):
    assert not environment.loads_us()
    assert environment.autoload("status").stdout == "Auto-loading is off.\n"


def test_the_variable_accelerates_an_unchanged_program():
    done = python("-W", "error", "-c", PROGRAM, SKLEARNEX_UXL="1")
    assert (done.stdout.split(), done.stderr) == (BOTH, "")


def test_next_to_nothing_is_imported_before_scikit_learn(environment):
    code = "import sys; print(*sys.modules)"
    on, off = (set(environment.python("-c", code, SKLEARNEX_UXL=value).stdout.split()) for value in "10")
    ours = "", "._autoload", "._frame_stack", "._import_hook"
    assert on - off == {f"sklearnex_uxl{each}" for each in ours}


def test_importing_the_package_and_patching_load_nothing_heavy(environment):
    code = """
import sys
before = set(sys.modules)
import sklearnex_uxl
assert set(sys.modules) - before == {"sklearnex_uxl"}
sklearnex_uxl.patch_sklearn()
assert not {"numpy", "scipy", "sklearn", "joblib", "onedal_bindings"} & set(sys.modules)
"""
    environment.python("-c", code)


def test_the_switch_goes_on_and_off_and_yields_to_the_variable(environment, tmp_path):
    shipped, cached = environment.pth.read_bytes(), tmp_path / "an installer's cache"
    cached.hardlink_to(environment.pth)
    files = set(environment.site.glob("[!_]*"))
    assert environment.autoload("on").stdout == "Auto-loading is on.\n"
    assert environment.accelerates() == BOTH
    assert cached.read_bytes() == shipped

    assert not environment.loads_us(SKLEARNEX_UXL="0")
    status = environment.autoload("status", SKLEARNEX_UXL="0").stdout
    assert status == "Auto-loading is off, because SKLEARNEX_UXL=0. The saved setting is on.\n"

    assert environment.autoload("off").stdout == "Auto-loading is off.\n"
    assert not environment.loads_us()
    assert (environment.pth.read_bytes(), set(environment.site.glob("[!_]*"))) == (shipped, files)


def test_uninstalling_undoes_it(environment):
    environment.autoload("on")
    environment.python("-m", "pip", "uninstall", "--yes", "sklearnex-uxl")
    assert not [*environment.site.glob("*sklearnex*"), *environment.site.glob("onedal_bindings*")]
    assert not environment.loads_us(SKLEARNEX_UXL="1")


def test_global_patch_saves_the_names(environment):
    environment.python("-c", "import sklearnex_uxl as u; u.patch_sklearn(['pca', 'svc'], global_patch=True)")
    assert environment.autoload("status").stdout == "Auto-loading is on for PCA, SVC.\n"
    assert environment.accelerates() == ["PCA"]
    environment.python("-c", "import sklearnex_uxl as u; u.unpatch_sklearn(global_unpatch=True)")
    assert not environment.loads_us()


def test_a_program_can_undo_it_before_it_imports_scikit_learn():
    prelude = """
import os, sklearnex_uxl
assert sklearnex_uxl.sklearn_is_patched()
sklearnex_uxl.unpatch_sklearn()
assert os.environ["SKLEARNEX_UXL"] == "0"
"""
    assert python("-c", prelude + PROGRAM, SKLEARNEX_UXL="1").stdout.split() == []


@not_windows("mode bits on a folder")
def test_a_read_only_environment_gets_a_clear_message(environment):
    # Without this capability, permissions bind root too.
    as_a_user = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-all") if os.geteuid() == 0 else ()
    environment.site.chmod(0o555)
    try:
        done = environment.autoload("on", before=as_a_user, status=1)
        environment.autoload("off", before=as_a_user)
    finally:
        environment.site.chmod(0o755)
    (message,) = done.stderr.splitlines()
    assert f"{environment.site} is read-only" in message
    assert "SKLEARNEX_UXL=1" in message
    assert not environment.loads_us()


def test_the_switch_says_when_its_file_is_missing(environment):
    environment.pth.unlink()
    assert "Reinstall" in environment.autoload("on", status=1).stderr


def _remove_kernels(environment):
    for package in PACKAGES:
        for library in (environment.site / package).rglob(f"*{EXTENSION_SUFFIX}"):
            library.unlink()


DAMAGE = {
    "no package": lambda environment: shutil.rmtree(environment.site / "sklearnex_uxl"),
    "no metadata": lambda environment: shutil.rmtree(environment.info),
    "no estimators": lambda environment: shutil.rmtree(environment.site / "sklearnex_uxl/estimators"),
    "cut short": lambda environment: (environment.site / "sklearnex_uxl/patching/wrappers.py").write_text(
        "def"
    ),
    "no kernels": _remove_kernels,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_installation_warns_once_and_runs_stock(environment, damage):
    environment.autoload("on")
    DAMAGE[damage](environment)
    child = "import subprocess, sys; subprocess.run([sys.executable, '-c', ''], check=True)"
    done = environment.python("-W", "error", "-c", PROGRAM + child)
    (warning,) = done.stderr.splitlines()
    assert warning.startswith("sklearnex-uxl") and "stock" in warning
    assert done.stdout.split() == []


def test_a_bad_value_warns_once_and_is_not_taken_for_on():
    done = python("-c", "import os; print(os.environ['SKLEARNEX_UXL'])", SKLEARNEX_UXL="false")
    (warning,) = done.stderr.splitlines()
    assert "SKLEARNEX_UXL must be 1 or 0, not 'false'" in warning
    assert done.stdout == "0\n"
