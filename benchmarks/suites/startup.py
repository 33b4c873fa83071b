"""What this package adds to Python's start and to imports. Fails where a budget is exceeded.

Run it on an installed wheel: an editable install loads a finder of its own, and may lack bytecode.
"""

from __future__ import annotations

import argparse
import os
import site
import sysconfig
from collections.abc import Callable, Iterator
from functools import cache, partial

from benchmarks.reports import tables
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.processes import call_once, run_program
from benchmarks.runner.timing import in_turns, timed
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


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--check")
    parser.set_defaults(check=True)
    parser.add_argument("--rounds", type=int, default=100, help="the slower rows take a fifth as many")


def _milliseconds(engine: Engine, code: str, autoload: str = "0") -> float:
    variables = {"SKLEARNEX_UXL": autoload, "PYTHONDONTWRITEBYTECODE": "", "PYTHONSAFEPATH": "1"}
    return 1000 * run_program(engine, "-c", code, **variables).seconds


def _added(engine: Engine, code: str, baseline: str, rounds: int, autoload: str = "0") -> float:
    """The difference between the best times of the code, and of the baseline as stock."""
    ours = partial(_milliseconds, engine, code, autoload)
    ours()  # writes the bytecode
    times = in_turns(
        {"ours": ours, "stock": partial(_milliseconds, engine._replace(patch=None), baseline)}, rounds
    )
    return min(times["ours"]) - min(times["stock"])


def _read_pth_file() -> float:
    """The .pth file cannot be taken out of a start, so this times Python reading it once more."""
    os.environ["SKLEARNEX_UXL"] = "0"
    return (
        1000 * timed(partial(site.addpackage, sysconfig.get_path("platlib"), "sklearnex_uxl.pth", set()))[0]
    )


def run(job: Job) -> Iterator[str]:
    stock, ours, rounds = job.stock, job.ours, job.options.rounds
    few = max(1, rounds // 5)
    # In a virtual environment Python may read the file twice.
    off = cache(lambda: 2 * min(call_once(stock, _read_pth_file) for _ in range(few)))
    patch = "import sklearnex_uxl; sklearnex_uxl.patch_sklearn(verbose=False)"
    rows: dict[str, tuple[Callable[[], float], float | None]] = {
        "Python's start, auto-loading off": (off, START_BUDGET),
        "Python's start, auto-loading on": (lambda: off() + _added(stock, "", "", rounds, "1"), START_BUDGET),
        "`import sklearnex_uxl`": (partial(_added, stock, "import sklearnex_uxl", "", rounds), IMPORT_BUDGET),
        "That, and `patch_sklearn()`": (partial(_added, stock, patch, "", few), None),
        "A script that imports every package": (
            partial(_added, ours, _IMPORTS, _IMPORTS, few),
            SCRIPT_BUDGET,
        ),
        "That, and five fits on iris": (
            partial(_added, ours, _SMALL_SCRIPT, _SMALL_SCRIPT, few),
            SCRIPT_BUDGET,
        ),
    }
    print(tables.header("Step", "Added, ms:", "Budget, ms:"))
    for label in job.selected(rows):
        measure, budget = rows[label]
        added = job.kept(f"{label} {rounds}", measure)
        print(tables.line(label, f"{added:.1f}", f"{budget:g}" if budget else ""), flush=True)
        if budget and added >= budget:
            yield f"{label} is over its budget"
