"""One engine's fits, on a cluster of its own. They run in a `Worker`, which is the cluster's client."""

from __future__ import annotations

import atexit
import functools
import importlib
import os
from contextlib import ExitStack
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from benchmarks.dask.cluster import on_loopback
from benchmarks.dask.files import CLUSTERS, COLUMNS, ROWS_PER_FILE
from benchmarks.runner.memory import peak_mb, reset_peak_mb
from benchmarks.runner.timing import timed

WORKERS = 2
_MB_PER_MIB = 2**20 / 1e6  # Dask's limits are decimal


class Case(NamedTuple):
    package: str
    y: str | None = None
    parameters: dict[str, Any] = {}  # noqa: RUF012
    rivals: dict[str, Any] = {}  # noqa: RUF012  what dask-ml takes besides


# Every estimator that both have, after a pass that only reads. A few steps show what each step costs.
CASES = {
    "read": Case("base"),
    "StandardScaler": Case("preprocessing"),
    "MinMaxScaler": Case("preprocessing"),
    "PCA": Case("decomposition", None, {"n_components": 8, "random_state": 0}),
    "LinearRegression": Case("linear_model", "target", {}, {"solver": "lbfgs"}),
    "LogisticRegression": Case("linear_model", "label", {"max_iter": 5}, {"solver": "lbfgs"}),
    "KMeans": Case("cluster", None, {"n_clusters": CLUSTERS, "max_iter": 3, "random_state": 0}),
}


def _fit(engine: str, name: str, paths: list[str]) -> Any:
    case, ours, frame = CASES[name], engine == "ours", dd.read_parquet(paths)
    if name == "read":
        with dask.config.set({"optimization.tune.active": False}):
            return frame[COLUMNS].map_partitions(len).compute()
    module = importlib.import_module(f"{'sklearn' if ours else 'dask_ml'}.{case.package}")
    model = getattr(module, name)(**case.parameters, **({} if ours else case.rivals))
    data = [frame[COLUMNS], *([frame[case.y]] if case.y else [])]
    if not ours and case.package != "preprocessing":
        # It needs arrays of known lengths. They are given, so that finding them costs it no pass.
        with dask.config.set({"optimization.tune.active": False}):
            data = [part.to_dask_array(lengths=[ROWS_PER_FILE] * len(paths)) for part in data]
    return model.fit(*data)


def _quality(name: str, model: Any, rows: pd.DataFrame) -> float:
    """A figure from the fitted attributes that should be about the same for both engines."""
    X = rows[COLUMNS].to_numpy()
    if name == "read":
        return sum(model)
    if name == "KMeans":
        return np.mean(np.min([np.square(X - at).sum(axis=1) for at in model.cluster_centers_], axis=0))
    if name == "PCA":
        return np.sum(model.explained_variance_)
    if "Scaler" in name:
        return np.asarray(model.scale_).mean()
    scores = X @ np.ravel(model.coef_) + model.intercept_
    if name == "LinearRegression":
        return np.mean(np.square(scores - rows["target"]))
    return np.mean(np.logaddexp(0, scores * (1 - 2 * rows["label"])))


@functools.cache
def _client(engine: str, limit_mb: int) -> Any:
    stack = ExitStack()
    client = stack.enter_context(on_loopback(WORKERS, memory_limit=limit_mb * 10**6))
    stack.enter_context(client.as_current())
    atexit.register(stack.close)
    module = "sklearnex_uxl.data.dask.input" if engine == "ours" else "dask_ml"
    client.run(lambda: importlib.import_module(module) and None)
    return client


@functools.cache
def _sample(path: str) -> pd.DataFrame:
    return pd.read_parquet(path).iloc[:10_000]


@functools.cache
def warm_up(engine: str, limit_mb: int, name: str, *paths: str) -> None:
    """Imports and compilation are not timed."""
    _sample(paths[0])
    _client(engine, limit_mb)
    _fit(engine, name, list(paths))


def measure(engine: str, limit_mb: int, name: str, *paths: str) -> dict[str, float]:
    client = _client(engine, limit_mb)
    workers = set(client.run(os.getpid).values())
    for process in os.getpid(), *workers:
        reset_peak_mb(process)
    seconds, model = timed(lambda: _fit(engine, name, list(paths)))
    found = {"seconds": seconds, "caller_mb": peak_mb() * _MB_PER_MIB}
    # A worker that was replaced went over its limit, and left no reading.
    steady = set(client.run(os.getpid).values()) == workers
    found["worker_mb"] = max(map(peak_mb, workers)) * _MB_PER_MIB if steady else float("nan")
    return {**found, "quality": float(_quality(name, model, _sample(paths[0])))}
