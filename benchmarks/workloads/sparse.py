"""Each family on one-hot columns, on the same as a dense array, and on 50,000 TF-IDF columns."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, tree
from sklearn.base import is_classifier
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.datasets import documents, one_hot_flights
from benchmarks.workload import Growth, Workload

_SEEDED = {"random_state": 0}
_FOREST = {"n_estimators": 20, "n_jobs": -1, **_SEEDED}
# Each model, its rows of flights, and the methods that are timed. Those of its predictions get as many rows.
_MODELS: dict[str, tuple[Callable[[], Any], int, tuple[str, ...]]] = {
    "tree": (partial(tree.DecisionTreeClassifier, max_depth=30, **_SEEDED), 40_000, ("fit",)),
    "forest": (partial(ensemble.RandomForestClassifier, **_FOREST), 20_000, ("fit", "predict")),
    "forest_regression": (
        partial(ensemble.RandomForestRegressor, max_features=0.1, max_depth=20, **_FOREST),
        10_000,
        ("fit",),
    ),
    "extratrees": (partial(ensemble.ExtraTreesClassifier, **_FOREST), 20_000, ("fit",)),
    "gradient_boosting": (
        partial(ensemble.GradientBoostingRegressor, n_estimators=10, **_SEEDED),
        30_000,
        ("fit",),
    ),
    "isolation": (partial(ensemble.IsolationForest, **_SEEDED), 50_000, ("fit", "score_samples")),
    "knn": (KNeighborsClassifier, 8_000, ("predict",)),
    "kmeans": (partial(KMeans, 20, **_SEEDED), 100_000, ("fit",)),
    "ridge": (linear_model.Ridge, 200_000, ("fit",)),
    "ridge_classifier": (linear_model.RidgeClassifier, 200_000, ("fit",)),
    "lasso": (partial(linear_model.Lasso, 0.01), 200_000, ("fit",)),
}
_DOCUMENTS = 8_000


def _data(form: str, rows: int, classifies: bool) -> tuple[Any, np.ndarray]:
    if form == "tfidf":
        X, topics = documents(_DOCUMENTS)
        return X, topics if classifies else 30.0 * topics + np.random.default_rng(0).normal(size=len(topics))
    X, delay = one_hot_flights(rows)
    return X.toarray() if form == "dummies" else X, delay > 15 if classifies else delay + 0.1


def _workload(form: str, make: Callable[[], Any], rows: int, methods: tuple[str, ...]) -> Workload:
    X, y = _data(form, rows, is_classifier(model := make()))
    if "fit" not in methods:
        model.fit(X, y)
    steps = {name: partial(getattr(model, name), X, *[y] * (name == "fit")) for name in methods}
    return Workload(steps, lambda _: np.mean(model.predict(X[:1_000])))


def _distances(form: str, function: Callable[..., Any]) -> Workload:
    X = _data(form, _DOCUMENTS, True)[0]
    return Workload({"call": lambda: function(X[:2_000], X)}, np.mean)


_FORMS = "onehot", "dummies", "tfidf"

TITLE = "One-hot and TF-IDF columns"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"{name}_{form}": partial(_workload, form, *model)
        for name, model in _MODELS.items()
        for form in _FORMS
    },
    **{
        f"{name}_{form}": partial(_distances, form, getattr(pairwise, f"{name}_distances"))
        for name in ("euclidean", "cosine")
        for form in _FORMS
    },
}


def _fit_of(name: str, form: str) -> Callable[[int], Callable[[], Any]]:
    def make(rows: int) -> Callable[[], Any]:
        X, y = documents(rows) if form == "tfidf" else one_hot_flights(rows)
        model = _MODELS[name][0]()
        return partial(model.fit, X, y > np.median(y) if is_classifier(model) else y)

    return make


GROWTH = [
    *(
        Growth(f"{name}_onehot", _fit_of(name, "onehot"), 30_000, 1.15)
        for name in ("tree", "kmeans", "ridge", "lasso")
    ),
    *(
        Growth(f"{name}_tfidf", _fit_of(name, "tfidf"), 8_000, 1.15)
        for name in ("tree", "gradient_boosting", "kmeans", "ridge")
    ),
]
