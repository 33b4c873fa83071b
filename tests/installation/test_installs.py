"""Each way to install, from outside the checkout. It compiles, so only ``make test-install`` runs it."""

import email
import platform
import shutil
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import pytest

import sklearnex_uxl
from tests.installation.workshop import BACKENDS, UV

pytestmark = pytest.mark.installation


def test_the_wheel_from_the_sdist_holds_the_package_and_nothing_of_onedals(workshop):
    with zipfile.ZipFile(workshop.wheel) as wheel:
        names = wheel.namelist()
        about = email.message_from_bytes(
            wheel.read(next(name for name in names if name.endswith("/METADATA")))
        )
    assert {"sklearnex_uxl.pth", "sklearnex_uxl/py.typed", "onedal_bindings/py.typed"} <= set(names)
    assert any(name.endswith("licenses/LICENSE") for name in names)
    modules = {Path(name).name.partition(".")[0] for name in names if ".so" in name}
    assert modules == {"_cpu", "_kernels_baseline", *(["_host", "_device"] if "onedal" in BACKENDS else [])}
    assert ("-cp312-abi3-" in workshop.wheel.name) == (sys.version_info >= (3, 12))
    assert (about["Version"], about["License-Expression"]) == (sklearnex_uxl.__version__, "Apache-2.0")


def test_a_bare_venv_and_then_without_onedal(workshop, new_environment):
    environment = new_environment(bare=True)
    environment.install(workshop.wheel)
    assert environment.main_job().parent == environment.site
    environment.install("--force-reinstall", "--no-deps", workshop.git_url)
    assert environment.main_job().parent == environment.site

    environment.pip("uninstall", "-y", "daal")
    environment.main_job(["native"])
    reason = "the daal package is not installed" if platform.machine() == "x86_64" else "no oneDAL wheel"
    assert reason in environment.ours("--info")


def test_the_users_own_folder(workshop, new_environment, tmp_path):
    environment = new_environment(system_site_packages=True)  # or pip refuses --user
    environment.variables["PYTHONUSERBASE"] = str(tmp_path / "user")
    for source in ([workshop.wheel], ["--force-reinstall", "--no-deps", workshop.git_url]):
        environment.install("--user", *source)
        assert environment.main_job().is_relative_to(tmp_path / "user")
    assert environment.ours("--autoload", "on") == "Auto-loading is on.\n"


def test_a_target_folder_with_onedal_in_it_or_elsewhere(workshop, new_environment, tmp_path):
    environment, together, apart = new_environment(), tmp_path / "together", tmp_path / "apart"
    project = tomllib.loads((workshop.source / "pyproject.toml").read_text())["project"]
    onedal = [each for each in project["dependencies"] if each.startswith("daal")]
    # All dependencies would be fetched again, so this names only those that have libraries to find.
    libraries = [*onedal, *(["tbb"] if "onedal" in BACKENDS else [])]
    command = (*UV, "pip", "install", "--python", environment.executable, "--no-deps", "--target")
    environment.run(*command, tmp_path / "by_uv", workshop.wheel, *libraries)
    assert environment.main_job(PYTHONPATH=str(tmp_path / "by_uv")).parent == tmp_path / "by_uv"

    # pip drops the libraries of wheels like oneDAL's from a target, so they must be in the environment too.
    environment.install("--target", together, "--no-deps", workshop.wheel, *libraries)
    assert environment.main_job(["native"], PYTHONPATH=str(together)).parent == together
    environment.install("array-api-compat", *onedal)
    assert environment.main_job(PYTHONPATH=str(together)).parent == together
    environment.install("--target", apart, "--no-deps", workshop.git_url)
    assert environment.main_job(PYTHONPATH=str(apart)).parent == apart


def test_editable_from_git(workshop, new_environment):
    environment = new_environment()
    environment.install("-e", f"sklearnex-uxl @ {workshop.git_url}", "--src", environment.folder / "src")
    assert environment.main_job() == environment.folder / "src/sklearnex-uxl/src/sklearnex_uxl"
    assert environment.ours("--autoload", "on") == "Auto-loading is on.\n"


def test_uv(workshop, new_environment):
    environment = new_environment()
    for source in ([workshop.wheel], ["--reinstall-package", "sklearnex-uxl", workshop.git_url]):
        environment.run(*UV, "pip", "install", "--python", environment.executable, *source)
        assert environment.main_job().parent == environment.site


@pytest.mark.x86_64("scikit-learn-intelex")
def test_beside_scikit_learn_intelex(workshop, new_environment):
    environment = new_environment()
    environment.install(workshop.wheel, "scikit-learn-intelex")
    environment.main_job()
    code = "import sklearnex, sklearnex_uxl; sklearnex.patch_sklearn(); sklearnex_uxl.patch_sklearn()"
    assert "scikit-learn-intelex has patched" in environment.run(environment.executable, "-c", code).stderr
    environment.pip("uninstall", "-y", "scikit-learn-intelex")
    environment.main_job()


def test_pure_python_needs_no_compiler_cmake_or_onedal(workshop, new_environment):
    environment = new_environment()
    environment.install("array-api-compat")
    options = {"SKLEARNEX_UXL_PURE_PYTHON": "1", "PATH": "", "CXX": "/nowhere"}
    log = environment.install("-v", "--no-deps", "--no-cache-dir", workshop.sdist, **options)
    log = log.stdout + log.stderr
    assert "py3-none-any.whl" in log
    assert not [name for name in ("nanobind", "daal", "cmake", "ninja") if f"Collecting {name}" in log]
    environment.main_job(["blas", "array_api"])
    done = environment.run(environment.executable, "-m", "sklearnex_uxl", "--info")
    assert "native: unavailable: this is a pure-Python install" in done.stdout
    assert not done.stderr
    assert environment.ours("--autoload", "on") == "Auto-loading is on.\n"


def test_a_plain_install_with_no_program_on_the_path_is_pure_python(workshop, new_environment):
    environment = new_environment()
    environment.install("array-api-compat")
    environment.install("--no-deps", "--no-cache-dir", workshop.sdist, PATH="", CXX="/nowhere")
    environment.main_job(["blas", "array_api"])
    assert "no C++ compiler was found" in environment.ours("--info")


@pytest.mark.x86_64("a oneDAL to copy")
def test_the_users_own_onedal(workshop, new_environment, tmp_path):
    """Laid out as a release of oneDAL is, with TBB in a folder of its own."""
    root, prefix = tmp_path / "dal/latest", Path(sysconfig.get_path("data"))
    for folder, pattern in ((root / "lib/intel64", "libonedal*"), (tmp_path / "tbb/latest/lib", "libtbb*")):
        folder.mkdir(parents=True)
        for library in (prefix / "lib").glob(pattern):
            (folder / library.name).symlink_to(library)
    (root / "include").symlink_to(prefix / "include")
    environment = new_environment()
    environment.install("--no-deps", "--no-cache-dir", workshop.sdist, "array-api-compat", DALROOT=str(root))
    environment.main_job()
    shutil.rmtree(root)
    environment.main_job(["native"])
