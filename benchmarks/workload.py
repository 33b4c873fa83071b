"""What a module in ``workloads`` declares: `WORKLOADS` to time, `SWEEPS` for thresholds, and `GROWTH`.

`TITLE` heads its section of the results. `LARGE` names the workloads that only scale another one up.
"""

from __future__ import annotations

import functools
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from benchmarks.needs import Needs, needs_of
from benchmarks.runner.engines import Engine
from benchmarks.runner.timing import timed

# The steps on the chart. They lean to the estimators that the peer accelerates too.
CORE = frozenset(
    """
    kmeans_photo.fit kmeans_fashion.fit dbscan_flights.fit dbscan_2d.fit pca_fashion.fit pca_tall.fit
    linear_tall.fit linear_tall.predict ridge_fashion.fit lasso_tall.fit logistic_fashion.fit
    logistic_tall.fit knn_fashion.fit_predict knn_flights.fit_predict svc_fashion.fit svc_fashion.predict
    svr_flights.fit svr_flights.predict svm_sparse.fit svm_sparse.predict forest_continuous.fit
    forest_flights.fit forest_flights.predict forest_fashion.fit forest_fashion.predict
    extratrees_flights.fit extratrees_flights.predict forest_one_row.predict tsne_digits.fit
    hdbscan_flights.fit lof_flights.fit covariance_tall.fit mixture_flights.fit boosting_flights.predict
    cosine_distances.call correlation_distances.call grid_search.fit tiny_fits.fit
    """.split()  # noqa: SIM905
)
CORE_WORKLOADS = frozenset(step.partition(".")[0] for step in CORE)


class Workload(NamedTuple):
    """Plain scikit-learn calls, timed in order, and a score of the last one's result.

    `needs` counts a step's work, once the steps have run. A step without a count has no limit.
    """

    steps: Mapping[str, Callable[[], Any]]
    quality: Callable[[Any], float]
    needs: Callable[[str], Needs | None] = lambda step: None


class Timing(NamedTuple):
    seconds: float
    backends: list[str]
    gpu_backends: list[str]


def run_steps(workload: Workload, engine: Engine) -> tuple[dict[str, Timing], Any]:
    """Each step's timing, and the last one's result."""
    timings, result = {}, None
    for step, action in workload.steps.items():
        with engine.recording() as report:
            seconds, result = timed(action)
        calls = report.calls if report else []
        on_gpu = {call.backend for call in calls if call.device != "cpu"}
        timings[step] = Timing(seconds, sorted({call.backend for call in calls}), sorted(on_gpu))
    return timings, result


class Sweep(NamedTuple):
    """An estimator to time at many sizes.

    `make` may instead return a function of X, whose method is ``__call__``. Then `subject` is the function
    of scikit-learn's that it calls. `fixed` names the axes, such as ``classes``, that must stay as declared.
    """

    name: str
    make: Callable[[], Any]
    methods: tuple[str, ...]
    subject: Any = None
    fixed: tuple[str, ...] = ()


class Growth(NamedTuple):
    """A call to measure at `rows` and at ten times as many. ``make(rows)`` prepares the data and returns it.

    `power` is the exponent of the rows in the time that the method needs. `stock` is false where stock
    would take minutes over the larger size, or run out of memory.
    """

    name: str
    make: Callable[[int], Callable[[], Any]]
    rows: int
    power: float = 1.0
    stock: bool = True
    memory_power: float = 1.0


def fit_of(model: Any, columns: int) -> Callable[[int], Callable[[], Any]]:
    """A `Growth.make` that fits the model to three overlapping clusters, or to a noisy sum of the columns."""

    def make(rows: int) -> Callable[[], Any]:
        random, labels = np.random.default_rng(0), np.arange(rows) % 3
        X = random.standard_normal((rows, columns))
        X[:, 0] += 3 * labels
        y = labels if is_classifier(model) else X.sum(axis=1) + random.standard_normal(rows)
        return lambda: model.fit(X, y)

    return make


def supervised(model: Any, X: Any, y: Any, test_rows: int, time_predict: bool = True) -> Workload:
    X_fit, y_fit, X_test, y_test = X[:-test_rows], y[:-test_rows], X[-test_rows:], y[-test_rows:]
    steps = {"fit": lambda: model.fit(X_fit, y_fit)}
    if time_predict:
        steps["predict"] = lambda: model.predict(X_test)
    return Workload(
        steps,
        lambda _: model.score(X_test, y_test),
        lambda step: needs_of(model, step, X_fit if step == "fit" else X_test),
    )


def unsupervised(model: Any, X: Any, quality: Callable[[Any], float], *methods: str) -> Workload:
    def step(method: str) -> Callable[[], Any]:
        return lambda: getattr(model, method)(X)

    steps = {method: step(method) for method in ("fit", *methods)}
    return Workload(steps, lambda _: quality(model), lambda method: needs_of(model, method, X))


def family(name: str) -> Any:
    return importlib.import_module(f"benchmarks.workloads.{name}")


def families() -> dict[str, Any]:
    modules = pkgutil.iter_modules([str(Path(__file__).with_name("workloads"))])
    return {module.name: family(module.name) for module in modules}


def workloads() -> dict[str, Callable[[], Workload]]:
    return {name: make for module in families().values() for name, make in module.WORKLOADS.items()}


@functools.cache
def sweeps() -> list[Sweep]:
    return [sweep for module in families().values() for sweep in getattr(module, "SWEEPS", ())]


def growths() -> dict[str, Growth]:
    return {growth.name: growth for module in families().values() for growth in getattr(module, "GROWTH", ())}
