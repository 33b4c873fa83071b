"""Time histogram boosting's fit beside LightGBM's with the same leaves, bins and iterations."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable
from typing import Any

from lightgbm import LGBMClassifier
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.machine import cores, restart_without_handicaps
from benchmarks.workloads.ensembles import BOOSTED
from sklearnex_uxl import accelerated

_TURNS, _ENOUGH_SECONDS, _SETTLE_SECONDS = 5, 5.0, 0.15


def _accelerated_fit(model: Any, X: Any, y: Any) -> None:
    with accelerated():
        model.fit(X, y)


def _best_times(fits: list[Callable[[], Any]]) -> list[float]:
    times: list[list[float]] = [[] for _ in fits]
    for _ in range(_TURNS):
        for fit, own in zip(fits, times, strict=True):
            if sum(own) < _ENOUGH_SECONDS:
                time.sleep(_SETTLE_SECONDS)
                started = time.perf_counter()
                fit()
                own.append(time.perf_counter() - started)
    return list(map(min, times))


def main() -> None:
    restart_without_handicaps()
    model = HistGradientBoostingClassifier(early_stopping=False)
    sizes = {"num_leaves": model.max_leaf_nodes, "max_bin": model.max_bins, "n_estimators": model.max_iter}
    rival = LGBMClassifier(**sizes, min_child_samples=model.min_samples_leaf, n_jobs=cores(), verbose=-1)
    print("| Data | Stock, s | LightGBM | Ours |\n|---|---:|---:|---:|")
    for name, make in BOOSTED.items():
        X, y = make()
        fits = model.fit, rival.fit, functools.partial(_accelerated_fit, model)
        stock, theirs, ours = _best_times([functools.partial(fit, X, y) for fit in fits])
        print(f"| {name} | {stock:.2f} | {stock / theirs:.1f} | {stock / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
