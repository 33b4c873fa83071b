from collections.abc import Callable
from typing import Any

from sklearn.datasets import make_blobs
from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
    RadiusNeighborsTransformer,
)

from benchmarks.datasets import fashion, flights
from benchmarks.needs import search
from benchmarks.workload import Growth, Sweep, Workload, unsupervised


def _lazy(model: Any, X: Any, y: Any, test_rows: int) -> Workload:
    """Fit and predict as one step, since an engine may do its work in either."""
    steps = {"fit_predict": lambda: model.fit(X[:-test_rows], y[:-test_rows]).predict(X[-test_rows:])}
    return Workload(
        steps,
        lambda _: model.score(X[-test_rows:], y[-test_rows:]),
        lambda _: search(X[:-test_rows], X[-test_rows:], model.n_neighbors or 1),
    )


def _graph(model: Any, X: Any) -> Workload:
    return Workload({"fit_transform": lambda: model.fit_transform(X)}, lambda graph: graph.sum())


def _search(model: Any, X: Any, batches: list[Any]) -> Workload:
    model.fit(X)
    return Workload(
        {"kneighbors": lambda: [model.kneighbors(batch)[0] for batch in batches]},
        lambda found: sum(distances.sum() for distances in found),
    )


def _cosine() -> Workload:
    X = fashion(22_000)[0]
    return _search(NearestNeighbors(metric="cosine"), X[2_000:], [X[:2_000]])


def _one_row_at_a_time() -> Workload:
    X = flights(200_000, True)[0]
    return _search(NearestNeighbors(), X[500:], list(X[:500, None]))


def _late_flights() -> Workload:
    X, delay = flights(70_000, True)
    return _lazy(
        RadiusNeighborsClassifier(0.7, outlier_label=0, n_jobs=-1), X, (delay > 15).astype(int), 10_000
    )


def _radius_delays() -> Workload:
    X, delay = flights(60_000, True)
    model = RadiusNeighborsRegressor(0.7, n_jobs=-1)
    return Workload(
        {"fit_predict": lambda: model.fit(X, delay).predict(X[:10_000])}, lambda found: found.mean()
    )


TITLE = "Nearest neighbours"
WORKLOADS = {
    "knn_fashion": lambda: _lazy(KNeighborsClassifier(n_jobs=-1), *fashion(35_000), 5_000),
    "knn_flights": lambda: _lazy(KNeighborsRegressor(n_jobs=-1), *flights(300_000, True), 50_000),
    "knn_manhattan": lambda: _lazy(KNeighborsClassifier(p=1, n_jobs=-1), *fashion(8_500), 500),
    "knn_cosine": _cosine,
    "knn_one_row": _one_row_at_a_time,
    "knn_graph": lambda: _graph(KNeighborsTransformer(n_neighbors=15, n_jobs=-1), flights(40_000, True)[0]),
    "lof_flights": lambda: unsupervised(
        LocalOutlierFactor(n_jobs=-1), flights(60_000, True)[0], lambda m: m.negative_outlier_factor_.mean()
    ),
    "radius_classifier": _late_flights,
    "radius_regressor": _radius_delays,
    "radius_graph": lambda: _graph(
        RadiusNeighborsTransformer(radius=0.7, n_jobs=-1), flights(30_000, True)[0]
    ),
}

SWEEPS = [
    Sweep("NearestNeighbors", NearestNeighbors, ("fit", "kneighbors")),
    Sweep("NearestNeighbors(radius)", NearestNeighbors, ("radius_neighbors",), fixed=("neighbours",)),
    Sweep("NearestNeighbors(cosine)", lambda: NearestNeighbors(metric="cosine"), ("kneighbors",)),
    Sweep("NearestNeighbors(ball_tree)", lambda: NearestNeighbors(algorithm="ball_tree"), ("kneighbors",)),
    Sweep("KNeighborsClassifier(p=1)", lambda: KNeighborsClassifier(p=1), ("predict",)),
    Sweep("KNeighborsClassifier", KNeighborsClassifier, ("fit", "predict")),
    Sweep("KNeighborsRegressor", KNeighborsRegressor, ("predict",)),
    Sweep("KNeighborsTransformer", KNeighborsTransformer, ("transform",)),
    Sweep("RadiusNeighborsClassifier", lambda: RadiusNeighborsClassifier(outlier_label=0), ("predict",)),
    Sweep("RadiusNeighborsRegressor", RadiusNeighborsRegressor, ("predict",)),
    Sweep("RadiusNeighborsTransformer", RadiusNeighborsTransformer, ("transform",)),
    Sweep("LocalOutlierFactor", LocalOutlierFactor, ("fit",)),
]


def _find_outliers(rows: int) -> Callable[[], Any]:
    X = make_blobs(rows, 3, centers=10, random_state=0)[0]
    return lambda: LocalOutlierFactor().fit(X)


def _regress_blobs(rows: int) -> Callable[[], Any]:
    X, y = make_blobs(rows, 4, centers=10, random_state=0)
    return lambda: KNeighborsRegressor().fit(X[rows // 6 :], y[rows // 6 :]).predict(X[: rows // 6])


def _classify_blobs(rows: int) -> Callable[[], Any]:
    X, y = make_blobs(rows + 5_000, 100, centers=10, random_state=0)
    X = X.astype("float32")
    return lambda: KNeighborsClassifier().fit(X[5_000:], y[5_000:]).predict(X[:5_000])


# A tree takes n log n. Brute force is linear here, since the number of queries is fixed.
GROWTH = [
    Growth("knn_tree", _regress_blobs, 300_000, 1.1),
    Growth("knn_brute", _classify_blobs, 30_000),
    Growth("lof", _find_outliers, 60_000, 1.1),
]
