"""A snapshot of the checkout, what is built from it, and environments to install that in."""

import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.subprocesses import ROOT, run

HERE = Path(__file__).parent
BACKENDS = ("native", "onedal") if platform.machine() == "x86_64" else ("native",)
UV = (sys.executable, "-m", "uv")
_BORROWED = re.compile(
    r"(numpy|scipy|sklearn|scikit_learn|joblib|threadpoolctl|narwhals|cloudpickle)([.-].*)?"
)


class Workshop:
    """Processes share one `folder`. The first to come compiles, and later builds only link."""

    def __init__(self, folder):
        self.source, self._dist, objects = folder / "source", folder / "dist", folder / "objects"
        self.git_url = f"git+{self.source.as_uri()}"
        self.variables = {
            "CMAKE_CXX_COMPILER_LAUNCHER": str(HERE / "compile_once.sh"),
            "OBJECT_STORE": str(objects),
            # One vector width shows as much as three.
            "SKBUILD_CMAKE_DEFINE": "SKLEARNEX_UXL_WIDTHS=baseline",
            "PYTHONPATH": "",
            "LD_LIBRARY_PATH": "",
            "DALROOT": "",
        }
        folder.mkdir(exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not objects.exists():
                objects.mkdir()
                self._build()
        (self.sdist,), (self.wheel,) = self._dist.glob("*.tar.gz"), self._dist.glob("*.whl")

    def _build(self):
        for name in run("git", "ls-files", "-coz", "--exclude-standard").stdout.split("\0"):
            if (ROOT / name).is_file():
                (self.source / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(ROOT / name, self.source / name)
        git = ("git", "-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
        for words in (("init",), ("add", "-A"), ("commit", "-m", "Snapshot")):
            run(*git, *words, cwd=self.source)
        run(*UV, "build", "--sdist", "--python", sys.executable, "-o", self._dist, self.source)
        command = (
            sys.executable,
            "-m",
            "pip",
            "wheel",
            "--no-deps",
            "-w",
            self._dist,
            *self._dist.glob("*.gz"),
        )
        # Not `run`, whose patience is too short for a compiler.
        subprocess.run(command, cwd="/", env={**os.environ, **self.variables}, check=True)


class Environment:
    """A new virtual environment. Unless it is `bare`, it borrows the scientific libraries, to save time."""

    def __init__(self, workshop, folder, *, bare=False, **options):
        venv.create(folder, symlinks=True, **options)
        self.folder, self.executable, self.variables = folder, folder / "bin/python", dict(workshop.variables)
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        for entry in () if bare else Path(sysconfig.get_path("purelib")).iterdir():
            if _BORROWED.fullmatch(entry.name):
                (self.site / entry.name).symlink_to(entry)

    def run(self, *words, status=0, **variables):
        return run(*words, cwd=self.folder, status=status, **{**self.variables, **variables})

    def pip(self, *words, **options):
        return self.run(sys.executable, "-m", "pip", "--python", self.executable, *words, **options)

    def install(self, *words, **options):
        return self.pip("install", "--no-compile", *words, **options)

    def main_job(self, backends=BACKENDS, **variables):
        """The folder that the package ran from."""
        return Path(self.run(self.executable, HERE / "main_job.py", *backends, **variables).stdout.strip())

    def ours(self, *words):
        return self.run(self.executable, "-m", "sklearnex_uxl", *words).stdout
