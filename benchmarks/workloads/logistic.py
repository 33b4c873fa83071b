from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from benchmarks.datasets import fashion, flights
from benchmarks.workload import Growth, Sweep, Workload, fit_of, supervised


def _late_flights(rows: int) -> tuple[np.ndarray, np.ndarray]:
    X, delay = flights(rows, scaled=True)
    return X, (delay > 15).astype(int)


def _tall() -> Workload:
    X, y = make_classification(800_000, 50, random_state=0)
    return supervised(LogisticRegression(), X, y, 10_000, time_predict=False)


def _sparse_pixels() -> Workload:
    X, y = fashion(25_000, np.float64)
    return supervised(LogisticRegression(), sparse.csr_array(X * (X > 0.9)), y, 5_000, time_predict=False)


def _probabilities() -> Workload:
    X, delay = flights(320_000, scaled=True)
    y = np.digitize(delay, [-10, 0, 15, 60])
    model = LogisticRegression().fit(X[:20_000], y[:20_000])
    steps = {"predict": lambda: model.predict(X), "predict_proba": lambda: model.predict_proba(X)}
    return Workload(steps, lambda probabilities: probabilities[np.arange(len(y)), y].mean())


class _Binary(LogisticRegression):  # type: ignore[misc]
    """A sweep's data has three classes, and oneDAL's kernel is for two."""

    def fit(self, X: Any, y: Any) -> Any:
        return super().fit(X, y > 0)


TITLE = "Logistic regression"
WORKLOADS = {
    "logistic_fashion": lambda: supervised(LogisticRegression(), *fashion(25_000), 5_000, time_predict=False),
    "logistic_tall": _tall,
    "logistic_newton": lambda: supervised(
        LogisticRegression(solver="newton-cg"), *fashion(6_000), 2_000, time_predict=False
    ),
    "logistic_sparse": _sparse_pixels,
    "logistic_flights": _probabilities,
    "logistic_cv_flights": lambda: supervised(
        LogisticRegressionCV(), *_late_flights(250_000), 50_000, time_predict=False
    ),
}

SWEEPS = [
    Sweep("LogisticRegression", LogisticRegression, ("fit", "predict", "predict_proba")),
    Sweep("LogisticRegression.binary", _Binary, ("fit", "predict"), fixed=("classes",)),
    Sweep("LogisticRegression.newton", lambda: LogisticRegression(solver="newton-cg"), ("fit",)),
    Sweep("LogisticRegressionCV", LogisticRegressionCV, ("fit",)),
]

GROWTH = [Growth("logistic", fit_of(LogisticRegression(max_iter=10), 20), 200_000)]
