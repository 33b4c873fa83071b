from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.linear_model import GammaRegressor, HuberRegressor, PoissonRegressor, TweedieRegressor

from benchmarks.datasets import flights, one_hot_flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of, supervised


def _delays(model: Any, *, sparse: bool = False) -> Callable[[], Workload]:
    def make() -> Workload:
        X, delay = one_hot_flights(110_000) if sparse else flights(110_000, scaled=True)
        return supervised(model, X, 1 + delay.clip(0) / 15, 10_000, time_predict=False)

    return make


class _OnCounts:
    """The sweep's own targets can be negative."""

    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X, np.abs(y).round() + 1)  # type: ignore[misc]


class _Poisson(_OnCounts, PoissonRegressor):  # type: ignore[misc]
    pass


class _Gamma(_OnCounts, GammaRegressor):  # type: ignore[misc]
    pass


TITLE = "Generalised linear models and Huber's regression"
WORKLOADS = {
    "poisson_flights": _delays(PoissonRegressor(alpha=1e-3)),
    "gamma_flights": _delays(GammaRegressor(alpha=1e-3)),
    "tweedie_one_hot": _delays(TweedieRegressor(power=1.5, alpha=1e-3), sparse=True),
    "huber_flights": _delays(HuberRegressor()),
    "huber_one_hot": _delays(HuberRegressor(), sparse=True),
}

SWEEPS = [
    Sweep("HuberRegressor", HuberRegressor, ("fit",)),
    Sweep("TweedieRegressor", TweedieRegressor, ("fit",)),
    Sweep("PoissonRegressor", _Poisson, ("fit",)),
    Sweep("GammaRegressor", _Gamma, ("fit",)),
]

GROWTH = [Growth("huber", fit_of(HuberRegressor(), 20), 50_000)]
