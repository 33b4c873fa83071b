"""Time what the patch adds to a call that it declines."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import SVC

from benchmarks.reports import tables
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.processes import Worker
from benchmarks.runner.timing import best_time, in_turns
from sklearnex_uxl import explain

_ROUNDS, _CALLS = 150, 30
_MODELS = {
    "LinearRegression.predict": LinearRegression(),
    "PCA.transform": PCA(2),
    "KMeans.predict": KMeans(2),
    "SVC.predict": SVC(),
    "Ridge.fit": Ridge(),
}


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser)


def _microseconds(engines: dict[str, Engine], name: str) -> tuple[float, float]:
    """Stock's time, and what the patch adds. They take short turns, since a machine's pace drifts."""
    X, y = np.random.default_rng(0).normal(size=(20, 4)), np.arange(20) % 2
    model, method = _MODELS[name].fit(X, y), name.partition(".")[2]
    arguments = (X, y) if method == "fit" else (X[:1],)
    if explain(model, arguments[0], y, method).reason is None:
        raise ValueError(f"{name} is not declined")

    def best(engine: Engine) -> float:
        with engine.applied():
            return 1e6 * best_time(lambda: getattr(model, method)(*arguments), _CALLS)

    times = in_turns({key: partial(best, engine) for key, engine in engines.items()}, _ROUNDS)
    return float(np.median(times["stock"])), float(np.median(np.subtract(times["ours"], times["stock"])))


def run(job: Job) -> Iterator[str]:
    print(tables.header("Declined call", "Stock, µs:", "Added, µs:"))
    with Worker(job.stock) as worker:
        for name in job.selected(_MODELS):
            stock, added = job.kept(name, partial(worker.call, _microseconds, job.engines(), name))
            print(tables.line(name, f"{stock:.0f}", f"{added:.1f}"), flush=True)
    yield from ()
