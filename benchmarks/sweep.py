"""Time each estimator over a grid of sizes, to set the dispatch thresholds and to check them.

Each cell shows stock's time, then how many times faster each backend is when forced, and then the same
for the default settings, with the backend that they chose. A default under 0.9 is marked SLOWER.
What a declined call costs is measured by `benchmarks.overhead`.
"""

from __future__ import annotations

import argparse
import contextlib
import functools
import itertools
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from benchmarks.machine import restart_without_handicaps
from benchmarks.workload import Sweep, sweeps
from sklearnex_uxl import accelerated, config_context, profile

_TRAINING_ROWS = 2_000  # of the model whose predictions are timed
_SECONDS_PER_TIMING = 0.03


def _data(model: Any, rows: int, columns: int, options: argparse.Namespace) -> tuple[Any, np.ndarray]:
    random = np.random.default_rng(0)
    centres, labels = random.normal(size=(3, columns)) * 2 / columns**0.5, np.arange(rows) % 3
    X = random.standard_normal((rows, columns), options.dtype)
    X += centres.astype(X.dtype)[labels]
    y = labels if hasattr(model, "fit") and is_classifier(model) else X[:, ::2].sum(axis=1) + labels
    return np.asarray(X, order=options.order), y


def _action(
    sweep: Sweep, method: str, rows: int, columns: int, options: argparse.Namespace
) -> Callable[[], Any]:
    model = sweep.make()
    X, y = _data(model, rows, columns, options)
    if method == "__call__":
        return functools.partial(model, X)
    # The method is looked up at each call, since the patch comes and goes.
    if "fit" in method:
        return lambda: getattr(model, method)(X, y)
    with accelerated():
        model.fit(*_data(model, _TRAINING_ROWS, columns, options))
    query = model.transform(X) if method == "inverse_transform" else X
    return lambda: getattr(model, method)(query)


def _best_time(action: Callable[[], Any]) -> float:
    times: list[float] = []
    while sum(times) < _SECONDS_PER_TIMING * (10 if len(times) < 2 else 1):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    return min(times)


def _accelerated_time(action: Callable[[], Any], **settings: str) -> tuple[float, str]:
    with accelerated(), config_context(**settings):
        with profile() as report:
            action()
        backend = report.calls[-1].backend if report.calls else "sklearn"
        return float("nan") if backend == "sklearn" else _best_time(action), backend


def _cell(action: Callable[[], Any], backends: list[str]) -> tuple[float, str]:
    stock = _best_time(action)
    forced = {name: _accelerated_time(action, policy="always", backend=name)[0] for name in backends}
    seconds, chosen = _accelerated_time(action)
    if stock < _SECONDS_PER_TIMING:
        stock = min(stock, _best_time(action))
    text = f"{stock * 1000:9.2f} ms" + "".join(
        f"  {name} {stock / each:6.2f}" for name, each in forced.items()
    )
    if chosen == "sklearn":
        return stock, f"{text}  default   stock"
    return (
        stock,
        f"{text}  default {stock / seconds:7.2f} {chosen}{' SLOWER' if stock < 0.9 * seconds else ''}",
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("-k", action="append", help="only those whose name.method holds this")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 1_000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 20, 200, 2_000])
    parser.add_argument("--dtype", choices=["float64", "float32"], default="float64")
    parser.add_argument("--order", choices=["C", "F"], default="C")
    parser.add_argument("--backends", nargs="*", default=["native", "onedal"])
    parser.add_argument(
        "--limit", type=float, default=0.1, help="stop adding rows once stock takes this many seconds"
    )
    options = parser.parse_args()
    restart_without_handicaps()
    warnings.simplefilter("ignore")
    for sweep in sweeps():
        for method, columns in itertools.product(sweep.methods, options.columns):
            if not any(word in f"{sweep.name}.{method}" for word in options.k or [""]):
                continue
            for rows in options.rows:
                if rows * columns > 10**8 or (rows == 1 and "fit" in method):
                    continue
                # A size that stock refuses, such as fewer rows than clusters, has no cell.
                with contextlib.suppress(ValueError):
                    seconds, text = _cell(_action(sweep, method, rows, columns, options), options.backends)
                    print(f"{f'{sweep.name}.{method}':32}{rows:8} x {columns:<5}{text}", flush=True)
                    if seconds > options.limit:
                        break


if __name__ == "__main__":
    main()
