"""The work around a model: preparing tables, metrics, one-row serving, and filling gaps."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, feature_selection, impute, linear_model, metrics, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.isotonic import IsotonicRegression
from sklearn.pipeline import make_pipeline

from benchmarks.datasets import flight_table
from benchmarks.workload import Growth, Sweep, Workload

_WORDS = ["carrier", "origin", "dest", "tailnum"]
_NUMBERS = ["month", "day", "sched_dep_time", "dep_delay", "air_time", "distance"]
_STORAGES = {"strings": "str", "objects": object, "categories": "category"}
_REPEATS = 100  # of a call that takes microseconds


def _size(result: Any) -> float:
    return float(np.prod(np.shape(result)))


def _transformer(model: Any, X: Any, *y: Any, methods: tuple[str, ...] = ("fit", "transform")) -> Workload:
    model.fit(X, *y)
    return Workload({name: partial(getattr(model, name), X, *y * ("fit" in name)) for name in methods}, _size)


def _words(make: Callable[[], Any], storage: Any) -> Workload:
    table = flight_table(300_000)
    methods = ("fit", "transform", *["fit_transform"] * (make is preprocessing.TargetEncoder))
    return _transformer(make(), table[_WORDS].astype(storage), table["arr_delay"] > 15, methods=methods)


def _numbers(make: Callable[[], Any], rows: int, *methods: str, gaps: bool = True) -> Workload:
    X = flight_table(rows)[_NUMBERS].astype(float)
    return _transformer(make(), X if gaps else np.ascontiguousarray(X.fillna(0)), methods=methods)


def _repeated(function: Callable[[], Any]) -> Any:
    return [function() for _ in range(_REPEATS)][-1]


def _metrics(rows: int) -> Workload:
    table = flight_table(rows).fillna({"arr_delay": 0, "dep_delay": 0})
    true, predicted = (
        np.array(["early", "late"], object)[(table[name] > 15) * 1] for name in ("arr_delay", "dep_delay")
    )
    scores, late = (
        1 / (1 + np.exp(-table["dep_delay"].to_numpy() / 30 - np.sin(np.arange(rows)))),
        {"pos_label": "late"},
    )
    calls = {
        "accuracy": partial(metrics.accuracy_score, true, predicted),
        "f1": partial(metrics.f1_score, true, predicted, average="macro"),
        "confusion": partial(metrics.confusion_matrix, true, predicted),
        "balanced": partial(metrics.balanced_accuracy_score, true, predicted),
        "log_loss": partial(metrics.log_loss, true, np.c_[1 - scores, scores]),
        "brier": partial(metrics.brier_score_loss, true, scores, **late),
        "average_precision": partial(metrics.average_precision_score, true, scores, **late),
        "roc_curve": partial(metrics.roc_curve, true, scores, **late),
        "precision_recall": partial(metrics.precision_recall_curve, true, scores, **late),
        "isotonic": partial(IsotonicRegression().fit, scores, true == "late"),
        "squared_error": partial(
            metrics.mean_squared_error, *(table[name].to_numpy() for name in ("arr_delay", "dep_delay"))
        ),
        "r2": partial(metrics.r2_score, table["arr_delay"], table["dep_delay"].to_numpy()),
    }
    return Workload(
        {name: partial(_repeated, call) if rows < 1_000 else call for name, call in calls.items()}, float
    )


def _serving(model: Any, sparse: bool) -> Workload:
    table = flight_table(10_000)
    prepare = make_column_transformer(
        (make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler()), _NUMBERS),
        (preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse), _WORDS[:3]),
    )
    pipeline = make_pipeline(prepare, model).fit(X := table[_NUMBERS + _WORDS[:3]], table["arr_delay"] > 15)
    return Workload({"predict": partial(_repeated, partial(pipeline.predict, X[:1]))}, np.mean)


def _complete(rows: int) -> tuple[np.ndarray, np.ndarray]:
    table = flight_table(rows).dropna(subset=["arr_delay"])
    return preprocessing.PolynomialFeatures(include_bias=False).fit_transform(
        preprocessing.scale(table[_NUMBERS])
    ), table["arr_delay"].to_numpy()


def _information() -> Workload:
    X, y = _complete(20_000)
    steps = {
        "regression": partial(feature_selection.mutual_info_regression, X[:, :8], y, random_state=0),
        "classif": partial(feature_selection.mutual_info_classif, X[:, :8], y > 15, random_state=0),
    }
    return Workload(steps, np.mean)


def _linear(model: Any) -> Workload:
    return Workload({"fit": partial(model.fit, *(data := _complete(100_000)))}, lambda _: model.score(*data))


def _with_gaps(rows: int) -> np.ndarray:
    X = _complete(rows)[0][:, :12]
    return np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)


_ENCODERS = {
    "one_hot": preprocessing.OneHotEncoder,
    "ordinal": preprocessing.OrdinalEncoder,
    "target": preprocessing.TargetEncoder,
    "most_frequent": partial(impute.SimpleImputer, strategy="most_frequent"),
}

TITLE = "Encoders, imputers, metrics and serving"
WORKLOADS: dict[str, Callable[[], Workload]] = {
    **{
        f"table_{name}_{form}": partial(_words, make, storage)
        for name, make in _ENCODERS.items()
        for form, storage in _STORAGES.items()
    },
    "table_label_encoder": lambda: _transformer(preprocessing.LabelEncoder(), flight_table(300_000)["dest"]),
    "table_label_binarizer": lambda: _transformer(
        preprocessing.LabelBinarizer(), flight_table(300_000)["carrier"]
    ),
    "table_mean": partial(_numbers, impute.SimpleImputer, 300_000, "fit", "transform"),
    "table_median": partial(_numbers, partial(impute.SimpleImputer, strategy="median"), 300_000, "fit"),
    "table_robust": partial(_numbers, preprocessing.RobustScaler, 300_000, "fit"),
    "table_quantile": partial(
        _numbers, partial(preprocessing.QuantileTransformer, random_state=0), 300_000, "fit", "transform"
    ),
    "table_power": partial(_numbers, preprocessing.PowerTransformer, 30_000, "fit"),
    "table_polynomial": partial(_numbers, preprocessing.PolynomialFeatures, 300_000, "transform", gaps=False),
    "table_normalize": lambda: Workload(
        {"call": partial(preprocessing.normalize, _complete(300_000)[0])}, _size
    ),
    "metrics_30000": partial(_metrics, 30_000),
    "metrics_200": partial(_metrics, 200),
    "serving_linear": lambda: _serving(linear_model.LogisticRegression(), False),
    "serving_linear_sparse": lambda: _serving(linear_model.LogisticRegression(), True),
    "serving_forest": lambda: _serving(ensemble.RandomForestClassifier(random_state=0), False),
    "serving_boosting": lambda: _serving(ensemble.HistGradientBoostingClassifier(random_state=0), False),
    "gaps_neighbours": lambda: _transformer(impute.KNNImputer(), _with_gaps(10_000), methods=("transform",)),
    "gaps_bayesian_ridge": lambda: _linear(linear_model.BayesianRidge()),
    "choice_information": _information,
    "choice_ridge": lambda: _linear(linear_model.RidgeCV()),
    "choice_ridge_grid": lambda: _linear(linear_model.RidgeCV(np.logspace(-3, 3, 30))),
}

SWEEPS = [
    *(
        Sweep(subject.__name__, subject, methods)
        for subject, methods in (
            (preprocessing.OrdinalEncoder, ("fit", "transform")),
            (impute.SimpleImputer, ("fit", "transform")),
            (preprocessing.RobustScaler, ("fit",)),
            (preprocessing.QuantileTransformer, ("fit", "transform")),
            (preprocessing.PolynomialFeatures, ("transform",)),
            (linear_model.RidgeCV, ("fit",)),
            (linear_model.BayesianRidge, ("fit",)),
        )
    ),
    Sweep("normalize", lambda: preprocessing.normalize, ("__call__",), preprocessing.normalize),
]

GROWTH = [
    Growth(
        "one_hot",
        lambda rows: partial(preprocessing.OneHotEncoder().fit_transform, flight_table(rows)[_WORDS]),
        30_000,
    ),
    Growth(
        "knn_imputer",
        lambda rows: partial(impute.KNNImputer().fit_transform, _with_gaps(rows)),
        4_000,
        2.0,
        stock=False,
    ),
]
