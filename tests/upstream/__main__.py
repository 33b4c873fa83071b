"""Run scikit-learn's installed tests, unchanged, on our kernels.

    python -m tests.upstream [--backend NAME] [MODULE ...] [-- PYTEST OPTIONS]

By default it runs every package that the catalogue patches, and the checks that all estimators share.
The pytest option ``--everything`` adds the slow tests that aside.py leaves out.
"""

import argparse
import importlib.util
import os
import sys
from pathlib import Path

from sklearnex_uxl.patching.catalogue import FAMILIES

MODULES = (*sorted({family.package for family in FAMILIES}), "sklearn.tests.test_common")
SITE = Path(importlib.util.find_spec("sklearn").origin).parent.parent


def path_of(module):
    """The folder or file of a dotted name, with any ``::test`` after it."""
    name, separator, test = module.partition("::")
    path = SITE.joinpath(*name.split("."))
    if path.parent.name == "sklearn" and not path.is_dir():  # a module, whose tests are beside the others'
        path = path.with_name("tests") / f"test_{path.name}"
    return f"{path if path.is_dir() else path.with_suffix('.py')}{separator}{test}"


def main(words):
    cut = words.index("--") if "--" in words else len(words)
    parser = argparse.ArgumentParser("python -m tests.upstream", description=__doc__.partition("\n")[0])
    parser.add_argument("--backend", default="auto", help="the one backend to try")
    parser.add_argument("modules", nargs="*", default=MODULES, help="such as sklearn.svm")
    chosen = parser.parse_args(words[:cut])
    variables = {
        "SKLEARNEX_UXL_POLICY": "always",
        "SKLEARNEX_UXL_BACKEND": chosen.backend,
        # Without it, the tests of other libraries' arrays skip.
        "SCIPY_ARRAY_API": "1",
        # The workers share the cores, so an idle thread must not spin.
        "OMP_WAIT_POLICY": "passive",
        "OPENBLAS_NUM_THREADS": "1",
    }
    command = [
        *(sys.executable, "-m", "pytest", "-p", "sklearnex_uxl", "-p", "tests.upstream.plugin"),
        # scikit-learn's own conftest.py applies, and none of this project's settings.
        *("-c", os.devnull, f"--rootdir={SITE}", f"--confcutdir={SITE}", "-p", "no:cacheprovider"),
        *("-q", "--disable-warnings", "--tb=short"),
        *map(path_of, chosen.modules),
        *words[cut + 1 :],
    ]
    os.execve(sys.executable, command, {**os.environ, **variables})


if __name__ == "__main__":
    main(sys.argv[1:])
