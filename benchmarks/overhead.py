"""Time what the patch adds to a call that it declines."""

from __future__ import annotations

import timeit
from typing import Any

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import SVC

from benchmarks.machine import restart_without_handicaps
from sklearnex_uxl import accelerated, explain

_TURNS = 150


def _microseconds(model: Any, method: str, arguments: tuple[Any, ...]) -> tuple[float, float]:
    """Stock's time, and what the patch adds. They take short turns, since a machine's pace drifts."""

    def best() -> float:
        return 1e6 * min(timeit.repeat(lambda: getattr(model, method)(*arguments), number=1, repeat=30))

    stock, patched = [], []
    for _ in range(_TURNS):
        stock.append(best())
        with accelerated():
            patched.append(best())
    return float(np.median(stock)), float(np.median(np.subtract(patched, stock)))


def main() -> None:
    restart_without_handicaps()
    X, y = np.random.default_rng(0).normal(size=(20, 4)), np.arange(20) % 2
    cases: list[tuple[Any, str, tuple[Any, ...]]] = [
        (LinearRegression(), "predict", (X[:1],)),
        (PCA(2), "transform", (X[:1],)),
        (KMeans(2), "predict", (X[:1],)),
        (SVC(), "predict", (X[:1],)),
        (Ridge(), "fit", (X, y)),
    ]
    print("| Declined call | Stock, µs | Added, µs |\n|---|---:|---:|")
    for model, method, arguments in cases:
        if explain(model.fit(X, y), arguments[0], y, method).reason is None:
            raise SystemExit(f"{model}.{method} is not declined")
        stock, added = _microseconds(model, method, arguments)
        print(f"| {type(model).__name__}.{method} | {stock:.0f} | {added:.1f} |")


if __name__ == "__main__":
    main()
