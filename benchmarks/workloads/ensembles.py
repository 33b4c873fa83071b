from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV

from benchmarks.datasets import flight_frame, flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of


def _late_frame() -> tuple[Any, Any]:
    frame, delay = flight_frame(40_000)
    return frame, delay > 15


# Each is also fitted by LightGBM, in ``python -m benchmarks lightgbm``.
BOOSTED: dict[str, Callable[[], tuple[Any, Any]]] = {
    "histogram_flights": _late_frame,
    "histogram_continuous": lambda: make_classification(40_000, 15, n_informative=10, random_state=0),
    "histogram_tall": lambda: make_classification(1_000_000, 50, n_informative=25, random_state=0),
}


def _workload(model: Any, X: Any, y: Any, *methods: str) -> Workload:
    steps = {"fit": partial(model.fit, X, y), **{name: partial(getattr(model, name), X) for name in methods}}
    return Workload(steps, lambda _: model.score(X[:10_000], y[:10_000]))


def _late(rows: int) -> tuple[Any, Any]:
    X, delay = flights(rows)
    return X, delay > 15


def _boosted(name: str) -> Workload:
    return _workload(ensemble.HistGradientBoostingClassifier(early_stopping=False), *BOOSTED[name]())


def _search() -> Workload:
    grid = {"learning_rate": [0.05, 0.2], "max_leaf_nodes": [7, 31]}
    return _workload(GridSearchCV(ensemble.HistGradientBoostingRegressor(), grid, cv=3), *flights(1_500))


def _importance() -> Workload:
    X, y = flights(22_000)
    model = ensemble.RandomForestRegressor(30, n_jobs=-1, random_state=0).fit(X[2_000:], y[2_000:])
    step = partial(permutation_importance, model, X[:2_000], y[:2_000], random_state=0)
    return Workload({"call": step}, lambda found: found.importances_mean.max())


TITLE = "Histogram boosting, bagging and AdaBoost"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{name: partial(_boosted, name) for name in BOOSTED},
    "histogram_stopping": lambda: _workload(
        ensemble.HistGradientBoostingClassifier(random_state=0), *_late(100_000)
    ),
    "histogram_quantile": lambda: _workload(
        ensemble.HistGradientBoostingRegressor("quantile", quantile=0.9, random_state=0), *flights(40_000)
    ),
    "histogram_search": _search,
    "bagging_flights": lambda: _workload(
        ensemble.BaggingClassifier(n_jobs=-1, random_state=0), *_late(100_000), "predict"
    ),
    "adaboost_flights": lambda: _workload(
        ensemble.AdaBoostClassifier(random_state=0), *_late(100_000), "predict"
    ),
    "adaboost_regression": lambda: _workload(
        ensemble.AdaBoostRegressor(random_state=0), *flights(50_000), "predict"
    ),
    "permutation_importance": _importance,
}
LARGE = {"histogram_tall"}

SWEEPS = [
    Sweep(subject.__name__ + label, partial(subject, **parameters), methods)
    for subject, label, methods, parameters in (
        (ensemble.HistGradientBoostingClassifier, "(fit)", ("fit",), {"max_iter": 10}),
        (ensemble.HistGradientBoostingRegressor, "(fit)", ("fit",), {"max_iter": 10}),
        (ensemble.BaggingClassifier, "", ("fit", "predict_proba"), {}),
        (ensemble.BaggingRegressor, "", ("fit", "predict"), {"max_features": 0.5}),
        (ensemble.AdaBoostClassifier, "", ("decision_function",), {"n_estimators": 10}),
        (ensemble.IsolationForest, "(fit)", ("fit",), {"n_estimators": 20}),
    )
]

GROWTH = [
    Growth("histogram_boosting", fit_of(ensemble.HistGradientBoostingClassifier(max_iter=10), 20), 200_000)
]
