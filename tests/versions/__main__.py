"""Run our tests on other releases of Python and scikit-learn, each in an environment of its own.

python -m tests.versions [all | diagonal | each | oldest | 3.12:1.7 ...] [-- PYTEST OPTIONS]
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.subprocesses import ROOT
from tests.versions.matrix import OLDEST, pairs

FOLDER = ROOT / "build" / "versions"
WHEELS = FOLDER / "wheels"
RUNNING = "{}.{}".format(*sys.version_info)

TOOLS = (
    "pytest",
    "pytest-xdist",
    "hypothesis",
    "pandas",
    "polars",
    "pyarrow",
    "array-api-strict",
    "cloudpickle",
    "dill",
    "wrapt",
)
# What `--quick` leaves out.
SLOW = tuple(
    f"--ignore-glob=*/estimators/test_{name}.py"
    for name in ("awkward_*", "composition", "edited_models", "extreme_values", "tsne", "vast_input")
)


def selection(pair):
    """The tests that depend on the libraries' releases. Those of the ways in and the bindings do not."""
    # At the floors, neither array_api_dispatch nor array-api-strict works.
    devices = () if pair == OLDEST else ("tests/devices",)
    return "tests/dispatch", "tests/estimators", "tests/backends", *devices, "-k", "not and_shap"


def run(*words, **options):
    return subprocess.run([str(word) for word in words], cwd=ROOT, check=True, **options)


def interpreter(version):
    """That Python from the path or from pyenv, or else installed from conda-forge."""
    if version == RUNNING:
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    own = FOLDER / f"python{version}"
    for found in (shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")):
        if found and not subprocess.run([found, "-c", "import venv"], capture_output=True).returncode:
            return found
    if not own.exists():
        if not shutil.which("micromamba"):
            raise FileNotFoundError(f"there is no python{version}, and no micromamba to install it")
        run("micromamba", "create", "-qy", "-p", own, "-c", "conda-forge", f"python={version}")
    return own / "bin" / "python"


def environment(name, version):
    if not (python := FOLDER / name / "bin" / "python").exists():
        run(interpreter(version), "-m", "venv", "--without-pip", FOLDER / name)
    return python


def pip(python, *words, **options):
    run(sys.executable, "-m", "pip", "--python", python, "-q", *words, **options)


def build_wheel(version, build_dir, widths):
    """For this Python, `build_dir` holds the objects of ``make install``, so nothing is compiled again."""
    python = Path(sys.executable)
    if version != RUNNING:
        python, build_dir = environment(f"build-{version}", version), FOLDER / f"objects-{version}"
        pip(python, "install", "--group", "build")
    settings = f"-Cbuild-dir={build_dir}", f"-Ccmake.define.SKLEARNEX_UXL_WIDTHS={widths}"
    variables = {**os.environ, "PATH": f"{python.parent}{os.pathsep}{os.environ['PATH']}"}
    pip(python, "wheel", "--no-build-isolation", "--no-deps", "-w", WHEELS, *settings, ".", env=variables)


def prepare(pair, build_dir, widths):
    python = environment(f"{pair.python}-{pair.release}", pair.python)
    ours = "--force-reinstall", "--no-deps", "--no-index", "--find-links", WHEELS, "sklearnex-uxl"
    try:  # an earlier pair's wheel may suit this Python too
        pip(python, "install", *ours, stderr=subprocess.DEVNULL)
    except subprocess.CalledProcessError:
        build_wheel(pair.python, build_dir, widths)
        pip(python, "install", *ours)
    wanted = "sklearnex-uxl", *pair.requirements(), *TOOLS
    pip(python, "install", "--no-compile", "--only-binary=:all:", *wanted)
    return python


def fingerprint(python, options):
    """Write the release's fingerprints, and keep them in the source tree only if its own tests then pass."""
    written = Path(run(python, "-m", "tests.fingerprints", stdout=subprocess.PIPE, text=True).stdout.strip())
    run(python, "-m", "tests.upstream", "--", *options)
    shutil.copy(written, ROOT / "src" / "sklearnex_uxl" / "stock" / "fingerprints")


def main(words):
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser("python -m tests.versions", description=__doc__.partition("\n")[0])
    parser.add_argument("--build-dir", default="build/python3", help="this Python's build folder")
    parser.add_argument("--widths", default="", help="the vector widths to build")
    parser.add_argument("--quick", action="store_true", help="leave out the slowest tests")
    parser.add_argument(
        "--fingerprints", action="store_true", help="renew these, where the upstream suite passes"
    )
    parser.add_argument(
        "pairs", nargs="+", type=pairs, help="all, diagonal, each, oldest, or such as 3.12:1.7"
    )
    chosen = parser.parse_args(words[:cut])
    shutil.rmtree(WHEELS, ignore_errors=True)
    WHEELS.mkdir(parents=True)
    verdicts = {}
    for pair in (pair for group in chosen.pairs for pair in group):
        print(f"== Python {pair.python}, {', '.join(pair.requirements())}", flush=True)
        try:
            python = prepare(pair, chosen.build_dir, chosen.widths)
            if chosen.fingerprints:
                fingerprint(python, words[cut + 1 :])
                verdicts[pair] = "renewed"
                continue
            options = *selection(pair), *(SLOW if chosen.quick else ()), *words[cut + 1 :]
            run(python, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options)
            verdicts[pair] = "passed"
        except (subprocess.CalledProcessError, FileNotFoundError) as error:
            print(error, file=sys.stderr)
            verdicts[pair] = "FAILED"
    print(*(f"{pair!s:<14}{verdict}" for pair, verdict in verdicts.items()), sep="\n")
    return int("FAILED" in verdicts.values())


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
