from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, tree
from sklearn.datasets import make_classification
from sklearn.metrics import r2_score

from benchmarks.datasets import fashion, flights, regression
from benchmarks.needs import needs_of
from benchmarks.workload import Growth, Sweep, Workload, fit_of, supervised, unsupervised

_FOREST = {"n_estimators": 50, "n_jobs": -1, "random_state": 0}


def _late_flights(rows: int) -> tuple[np.ndarray, np.ndarray]:
    X, delay = flights(rows)
    return X, (delay > 15).astype(int)


def _continuous(rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(rows, 20, random_state=0)


def _one_row_at_a_time() -> Workload:
    X, y = _late_flights(10_000)
    model = ensemble.RandomForestClassifier(random_state=0).fit(X, y)
    steps = {"predict": lambda: [model.predict(X[i : i + 1]) for i in range(100)]}
    return Workload(steps, lambda _: model.score(X, y))


def _histogram_boosting(kind: Any, X: np.ndarray, y: np.ndarray, iterations: int) -> Workload:
    model = kind(max_iter=iterations, early_stopping=False).fit(X[:50_000], y[:50_000])
    return Workload(
        {"predict": lambda: model.predict(X)}, partial(r2_score, y), lambda step: needs_of(model, step, X)
    )


TITLE = "Trees and forests"
WORKLOADS = {
    "forest_continuous": lambda: supervised(
        ensemble.RandomForestClassifier(**_FOREST), *_continuous(60_000), 10_000, False
    ),
    "forest_flights": lambda: supervised(
        ensemble.RandomForestRegressor(**_FOREST), *flights(150_000), 50_000
    ),
    "forest_fashion": lambda: supervised(
        ensemble.RandomForestClassifier(**_FOREST), *fashion(40_000), 15_000
    ),
    "forest_one_row": _one_row_at_a_time,
    "extratrees_flights": lambda: supervised(
        ensemble.ExtraTreesClassifier(**_FOREST), *_late_flights(200_000), 50_000
    ),
    "extratrees_continuous": lambda: supervised(
        ensemble.ExtraTreesRegressor(**_FOREST), *regression(30_000, 20), 15_000
    ),
    "tree_fashion": lambda: supervised(tree.DecisionTreeClassifier(random_state=0), *fashion(20_000), 12_000),
    "tree_flights": lambda: supervised(
        tree.DecisionTreeRegressor(random_state=0), *flights(320_000), 120_000
    ),
    "gradient_boosting_continuous": lambda: supervised(
        ensemble.GradientBoostingClassifier(n_estimators=50, random_state=0), *_continuous(60_000), 50_000
    ),
    "gradient_boosting_flights": lambda: supervised(
        ensemble.GradientBoostingRegressor(random_state=0), *flights(230_000), 200_000
    ),
    "boosting_flights": lambda: _histogram_boosting(
        ensemble.HistGradientBoostingRegressor, *flights(320_000), 200
    ),
    "boosting_continuous": lambda: _histogram_boosting(
        ensemble.HistGradientBoostingClassifier, *_continuous(200_000), 100
    ),
    "isolation_flights": lambda: unsupervised(
        ensemble.IsolationForest(contamination=0.01, random_state=0),
        flights(150_000)[0],
        lambda model: model.offset_,
        "score_samples",
    ),
}


class _Unchecked(tree.DecisionTreeRegressor):  # type: ignore[misc]
    """One tree's prediction as ensembles ask for it. Stock takes only float32 arrays this way."""

    def predict(self, X: Any) -> Any:
        return super().predict(X, check_input=False)


def _sweep(subject: type, *methods: str, label: str = "", **parameters: Any) -> Sweep:
    return Sweep(subject.__name__ + label, partial(subject, **parameters), methods)


_TEN = {"n_estimators": 10, "n_jobs": -1}

SWEEPS = [
    _sweep(tree.DecisionTreeClassifier, "fit", "predict"),
    _sweep(tree.DecisionTreeRegressor, "fit", "predict", label="(stump)", max_depth=1),
    Sweep("DecisionTreeRegressor(unchecked)", partial(_Unchecked, max_depth=3), ("predict",)),
    Sweep("RandomForestClassifier", partial(ensemble.RandomForestClassifier, **_TEN), ("fit", "predict")),
    Sweep("RandomForestRegressor", partial(ensemble.RandomForestRegressor, **_TEN), ("fit",)),
    Sweep("ExtraTreesClassifier", partial(ensemble.ExtraTreesClassifier, **_TEN), ("fit",)),
    Sweep("ExtraTreesRegressor", partial(ensemble.ExtraTreesRegressor, **_TEN), ("fit", "predict")),
    _sweep(ensemble.GradientBoostingClassifier, "fit", "predict", n_estimators=10),
    _sweep(ensemble.GradientBoostingRegressor, "fit", "predict", n_estimators=30),
    _sweep(ensemble.GradientBoostingRegressor, "predict", label="(300)", n_estimators=300, max_features=2),
    _sweep(ensemble.HistGradientBoostingClassifier, "predict", max_iter=3),
    _sweep(ensemble.HistGradientBoostingRegressor, "predict", max_iter=10),
    _sweep(ensemble.IsolationForest, "score_samples", n_estimators=20),
]

GROWTH = [
    Growth("tree", fit_of(tree.DecisionTreeRegressor(random_state=0), 8), 100_000, 1.15),
    Growth("forest", fit_of(ensemble.RandomForestClassifier(4, n_jobs=-1, random_state=0), 8), 100_000, 1.15),
    Growth("boosting", fit_of(ensemble.GradientBoostingRegressor(n_estimators=3), 8), 100_000, 1.1),
]
