"""A throw-away virtual environment, made in a moment from the installed files."""

import shutil
import sysconfig
import venv
from importlib import import_module, metadata
from pathlib import Path

from tests.subprocesses import run
from tests.system import IS_WINDOWS, link, python_in

PACKAGES = ("sklearnex_uxl", "onedal_bindings")

# An unchanged program. It prints which of its fits left stock, by what they logged.
PROGRAM = """
import logging
logged = []
logger = logging.getLogger("sklearnex_uxl")
logger.setLevel(logging.INFO)
logger.addFilter(lambda record: record.levelno > logging.INFO or logged.append(record.getMessage()))

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

X = np.random.default_rng(0).normal(size=(50_000, 20))
assert np.allclose(Ridge().fit(X, X[:, 0]).coef_[0], 1, atol=1e-3)
assert np.allclose(PCA().fit(X).explained_variance_, 1, atol=0.1)
print(*[line.partition(".")[0] for line in logged if line.endswith("(cpu)")])
"""


class Environment:
    """Our files are copied, laid out as a wheel lays them. Everything else is a link to the real thing."""

    def __init__(self, folder):
        self.folder = folder
        venv.create(folder, symlinks=not IS_WINDOWS)
        self.site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
        self.pth = self.site / "sklearnex_uxl.pth"
        installed = metadata.distribution("sklearnex-uxl")
        source = Path(installed.locate_file(""))
        self._copy_ours(installed)
        for entry in source.iterdir():
            if "sklearnex_uxl" not in entry.name and entry.name not in (*PACKAGES, "__pycache__"):
                link(self.site / entry.name, entry)
        for library in source.parent.parent.glob("*.so*"):  # where oneDAL's wheels put theirs
            (self.site.parent.parent / library.name).symlink_to(library)

    def _copy_ours(self, installed):
        for package in PACKAGES:  # an editable install keeps its sources elsewhere
            shutil.copytree(Path(import_module(package).__file__).parent, self.site / package)
        for file in installed.files:
            if "_editable_" not in file.name and file.suffix != ".pyc":
                (self.site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), self.site / file)
        (self.info,) = self.site.glob("*.dist-info")
        files = [path.relative_to(self.site) for path in self.site.rglob("*") if path.is_file()]
        (self.info / "RECORD").write_text("".join(f"{file.as_posix()},,\n" for file in files), "utf-8")

    def python(self, *words, before=(), **options):
        return run(*before, python_in(self.folder), *words, cwd=self.folder, **options)

    def autoload(self, choice, **options):
        return self.python("-m", "sklearnex_uxl", "--autoload", choice, **options)

    def accelerates(self, **variables):
        """The estimators that `PROGRAM` finds accelerated. Nothing may be printed on standard error."""
        done = self.python("-c", PROGRAM, **variables)
        assert not done.stderr
        return done.stdout.split()

    def loads_us(self, **variables):
        """Whether anything of ours runs as Python starts."""
        done = self.python("-c", "import sys; print('sklearnex_uxl' in sys.modules)", **variables)
        assert not done.stderr
        return done.stdout == "True\n"
