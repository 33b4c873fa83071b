"""What this package adds to Python's start and to imports. Fails where a budget is exceeded.

Run it on an installed wheel: an editable install loads a finder of its own, and may lack bytecode.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import time

from sklearnex_uxl.patching.catalogue import FAMILIES

# In milliseconds.
START_BUDGET = 2.0
IMPORT_BUDGET = 30.0
SCRIPT_BUDGET = 60.0

# It imports every package that we accelerate, and has too little data to gain.
_IMPORTS = f"import {', '.join(sorted({family.package for family in FAMILIES}))}"
_SMALL_SCRIPT = f"""{_IMPORTS}
from sklearn import cluster, datasets, decomposition, linear_model, metrics, model_selection, pipeline
from sklearn import preprocessing, svm
X, y = datasets.load_iris(return_X_y=True)
X, X_test, y, y_test = model_selection.train_test_split(X, y, random_state=0)
steps = preprocessing.StandardScaler(), decomposition.PCA(2), linear_model.LogisticRegression()
for model in pipeline.make_pipeline(*steps), svm.SVC(), cluster.KMeans(3, random_state=0):
    metrics.accuracy_score(y_test, model.fit(X, y).predict(X_test))
"""


def _milliseconds(code: str, autoload: str, *options: str) -> float:
    environment = {**os.environ, "SKLEARNEX_UXL": autoload}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", *options, "-c", code], env=environment, check=True)
    return (time.perf_counter() - started) * 1000


def _added(code: str, autoload: str, baseline: str, rounds: int, *options: str) -> float:
    """The difference between the best times of two processes. They take turns, so noise falls on both."""
    _milliseconds(code, autoload, *options)
    turns = [(_milliseconds(code, autoload, *options), _milliseconds(baseline, "0")) for _ in range(rounds)]
    return min(ours for ours, _ in turns) - min(plain for _, plain in turns)


def _when_off(rounds: int) -> float:
    """The .pth file cannot be taken out of a start, so this times Python reading it once more."""
    code = """
import site, sysconfig, time
folder, started = sysconfig.get_path("platlib"), time.perf_counter()
site.addpackage(folder, "sklearnex_uxl.pth", set())
print((time.perf_counter() - started) * 1000)
"""
    environment = {**os.environ, "SKLEARNEX_UXL": "0"}
    command = [sys.executable, "-P", "-c", code]
    return min(float(subprocess.check_output(command, env=environment)) for _ in range(rounds))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.startup", description=__doc__)
    parser.add_argument("--rounds", type=int, default=100)
    rounds = parser.parse_args().rounds
    few, ours = max(1, rounds // 5), ("-m", "sklearnex_uxl")
    off = 2 * _when_off(few)  # in a virtual environment Python may read it twice
    patch = "import sklearnex_uxl; sklearnex_uxl.patch_sklearn(verbose=False)"
    rows = [
        ("Python's start, auto-loading off", off, START_BUDGET),
        ("Python's start, auto-loading on", off + _added("", "1", "", rounds), START_BUDGET),
        ("`import sklearnex_uxl`", _added("import sklearnex_uxl", "0", "", rounds), IMPORT_BUDGET),
        ("That, and `patch_sklearn()`", _added(patch, "0", "", few), None),
        ("A script that imports every package", _added(_IMPORTS, "0", _IMPORTS, few, *ours), SCRIPT_BUDGET),
        ("That, and five fits on iris", _added(_SMALL_SCRIPT, "0", _SMALL_SCRIPT, few, *ours), SCRIPT_BUDGET),
    ]
    print("| Step | Added, ms | Budget, ms |\n| --- | ---: | ---: |")
    for label, added, budget in rows:
        print(f"| {label} | {added:.1f} | {f'{budget:g}' if budget else ''} |")
    if over := [label for label, added, budget in rows if budget and added >= budget]:
        sys.exit(f"Over budget: {'; '.join(over)}")


if __name__ == "__main__":
    main()
