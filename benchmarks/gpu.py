"""Time a GPU beside stock and our host kernels: NumPy arrays in and out, so every transfer counts."""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from benchmarks.machine import restart_without_handicaps
from sklearnex_uxl import patch_sklearn, profile, set_config

_ENOUGH_SECONDS = 1.5


def _work(rows: int, columns: int) -> dict[str, Callable[[], Any]]:
    """Each returns a figure that shows whether the answer is the same."""
    random = np.random.default_rng(0)
    X = random.standard_normal((rows, columns), np.float32)
    X += random.standard_normal((100, columns), np.float32)[random.integers(100, size=rows)]
    y = X[:, ::2].sum(axis=1) + random.standard_normal(rows, np.float32)
    queries, clusters, tenth = X[: rows // 100] + np.float32(0.5), max(8, rows // 1000), X[: rows // 10]
    machine = SVC().fit(X[:2_000], y[:2_000] > 0)
    mixture = GaussianMixture(8, init_params="random_from_data", max_iter=5, tol=0, random_state=0)
    return {
        "Exact neighbours": lambda: NearestNeighbors(n_neighbors=10).fit(X).kneighbors(queries)[0].mean(),
        "Lloyd steps": lambda: KMeans(clusters, init=X[:clusters], max_iter=10, tol=0).fit(X).inertia_,
        "k-means++ seeding": lambda: KMeans(clusters, max_iter=1, random_state=0).fit(X).inertia_,
        "LinearRegression": lambda: LinearRegression().fit(X, y).coef_.sum(),
        "PCA": lambda: PCA(10).fit(X).explained_variance_.sum(),
        "LogisticRegression": lambda: LogisticRegression().fit(X, y > 0).coef_.sum(),
        "GaussianMixture": lambda: mixture.fit(tenth).lower_bound_,
        "SVC prediction": lambda: machine.decision_function(X[: rows // 50]).std(),
        "Pairwise distances": lambda: pairwise_distances(tenth, X[:2_000])[::50].mean(),
    }


def _measure(engine: str, options: argparse.Namespace) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    if engine != "stock":
        patch_sklearn(verbose=False)
    if engine not in ("stock", "host"):
        importlib.import_module(engine)  # the library that is already imported drives the GPU
        set_config(target_offload="cuda:0", policy=options.policy)
    found = {}
    for name, action in _work(options.rows, options.columns).items():
        if any(word in name for word in options.k or [""]):
            times: list[float] = []
            # A GPU's first call loads and compiles its kernels.
            while len(times) < (1 if engine in ("stock", "host") else 3) or (
                sum(times) < _ENOUGH_SECONDS and len(times) < 5
            ):
                with profile() as report:
                    started = time.perf_counter()
                    figure = float(action())
                    times.append(time.perf_counter() - started)
            found[name] = min(times), figure, report.calls[-1].device if report.calls else "cpu"
            print(engine, name, *found[name], file=sys.stderr, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--engines", nargs="+", default=["stock", "host", "cupy", "torch"])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=128)
    parser.add_argument("--policy", default="auto", help='"always" shows the GPU below its thresholds')
    parser.add_argument("-k", action="append", help="only work whose name holds this")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    restart_without_handicaps()
    if options.child:
        print(json.dumps(_measure(options.child, options)))
        return
    command = [sys.executable, "-m", "benchmarks.gpu", *sys.argv[1:], "--child"]
    results = {engine: json.loads(subprocess.check_output([*command, engine])) for engine in options.engines}
    print(f"| Work | {' | '.join(results)} | Results |\n|---|{'---:|' * len(results)}---|")
    for name, (first, *_) in results[options.engines[0]].items():
        cells = []
        for engine, found in results.items():
            seconds, _, device = found[name]
            stayed = device == "cpu" and engine not in ("stock", "host")
            cells.append(f"{seconds:.3f} s, {first / seconds:.1f}x{' on the host' * stayed}")
        figures = ", ".join(f"{found[name][1]:.6g}" for found in results.values())
        print(f"| {name} | {' | '.join(cells)} | {figures} |")


if __name__ == "__main__":
    main()
