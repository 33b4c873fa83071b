"""Smooth non-linear models: perceptrons, kernel regressions and Gaussian processes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.base import is_classifier
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.datasets import fashion, flights, weather
from benchmarks.workload import Growth, Sweep, Workload, fit_of, supervised

_DATA: dict[str, Callable[[int], Any]] = {
    "flights": partial(flights, scaled=True),
    "weather": weather,
    "pixels": fashion,
}


def _supervised(model: Any, data: str, rows: int) -> Workload:
    X, y = _DATA[data](rows + 3_000)
    y = y > 0 if is_classifier(model) and data != "pixels" else y
    return supervised(model, X, y, 3_000, time_predict=not hasattr(model, "hidden_layer_sizes"))


def _nystroem(data: str, gamma: float) -> Workload:
    X, model = _DATA[data](10_000)[0], Nystroem(gamma=gamma, n_components=1_000, random_state=0)
    steps = {method: partial(getattr(model, method), X) for method in ("fit", "transform")}
    return Workload(steps, lambda features: (features**2).sum())


_EPOCHS = {"max_iter": 10, "random_state": 0}
_NOISY = 1.0 * RBF() + WhiteKernel()

TITLE = "Neural networks and kernel regression"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{name}_{data}": partial(_supervised, model, data, rows)
        for name, model, data, rows in (
            ("mlp_adam", MLPClassifier((128,), **_EPOCHS), "pixels", 6_000),
            ("mlp_sgd", MLPClassifier((128,), solver="sgd", **_EPOCHS), "pixels", 6_000),
            ("mlp_adam", MLPClassifier(**_EPOCHS), "flights", 30_000),
            ("mlp_sgd", MLPClassifier(solver="sgd", **_EPOCHS), "flights", 30_000),
            ("mlp_deep", MLPRegressor(hidden_layer_sizes=(64, 64), **_EPOCHS), "flights", 30_000),
            ("kernel_ridge", KernelRidge(0.1, kernel="rbf"), "weather", 3_000),
            ("process", GaussianProcessRegressor(_NOISY, normalize_y=True), "weather", 800),
            (
                "process_matern",
                GaussianProcessRegressor(1.0 * Matern([1] * 6) + WhiteKernel(), normalize_y=True),
                "weather",
                600,
            ),
            ("process_classifier", GaussianProcessClassifier(1.0 * RBF()), "weather", 600),
        )
    },
    "nystroem_pixels": partial(_nystroem, "pixels", 0.01),
    "nystroem_weather": partial(_nystroem, "weather", 1.0),
}

SWEEPS = [
    *(Sweep(each.__name__, partial(each, max_iter=3), ("fit",)) for each in (MLPClassifier, MLPRegressor)),
    Sweep("KernelRidge", partial(KernelRidge, kernel="rbf"), ("fit", "predict")),
    Sweep("Nystroem", partial(Nystroem, random_state=0), ("fit", "transform")),
    Sweep("GaussianProcessRegressor", partial(GaussianProcessRegressor, _NOISY), ("fit", "predict")),
    Sweep("GaussianProcessClassifier", partial(GaussianProcessClassifier, 1.0 * RBF()), ("fit", "predict")),
]

GROWTH = [
    Growth("mlp", fit_of(MLPClassifier(max_iter=3), 20), 30_000),
    Growth("kernel_ridge", fit_of(KernelRidge(kernel="rbf"), 8), 800, 3.0, memory_power=2.0),
]
