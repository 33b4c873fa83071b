"""One engine's fits, on a cluster of its own. It prints a line of JSON for each."""

from __future__ import annotations

import importlib
import json
import os
import re
import sys
import time
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd

from benchmarks.dask.cluster import on_loopback
from benchmarks.dask.files import CLUSTERS, COLUMNS, ROWS_PER_FILE

WORKERS = 2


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


def _forget_peak(process: int) -> None:
    Path(f"/proc/{process}/clear_refs").write_text("5")


def _peak_mb(process: int) -> float:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[0]) * 1024 / 1e6


def serve(engine: str, limit_mb: int, fits: list[str], paths: list[str]) -> None:
    warnings.simplefilter("ignore")
    if engine == "ours":
        importlib.import_module("sklearnex_uxl").patch_sklearn(verbose=False)
    rows, warm = pd.read_parquet(paths[0]).iloc[:10_000], set()
    with on_loopback(WORKERS, memory_limit=limit_mb * 10**6) as client, client.as_current():
        # Imports and compilation are not timed.
        module = "sklearnex_uxl.data.dask.input" if engine == "ours" else "dask_ml"
        client.run(lambda: importlib.import_module(module) and None)
        for name, size in (fit.split(":") for fit in fits):
            if name not in warm:
                _fit(engine, name, paths[:WORKERS])
                warm.add(name)
            processes = [os.getpid(), *client.run(os.getpid).values()]
            for process in processes:
                _forget_peak(process)
            print(json.dumps({"started": name}), flush=True)
            started = time.perf_counter()
            model = _fit(engine, name, paths[: int(size)])
            found = {"seconds": time.perf_counter() - started, "caller_mb": _peak_mb(processes[0])}
            # A worker that was replaced went over its limit, and left no reading.
            steady = set(client.run(os.getpid).values()) == set(processes[1:])
            found["worker_mb"] = max(map(_peak_mb, processes[1:])) if steady else float("nan")
            print(json.dumps({**found, "quality": float(_quality(name, model, rows))}), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1], int(sys.argv[2]), sys.argv[3].split(","), sys.argv[4:])
