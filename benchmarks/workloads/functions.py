from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics, model_selection
from sklearn.metrics import pairwise

from benchmarks.datasets import fashion, flights, regression
from benchmarks.needs import passes
from benchmarks.workload import Sweep, Workload


def _call(function: Any, *args: Any, quality: Callable[[Any], Any] = np.mean, **kwargs: Any) -> Workload:
    return Workload({"call": lambda: function(*args, **kwargs)}, quality)


def _distances(metric: str, rows: int = 3_500) -> Workload:
    X = fashion(rows, np.float64)[0]
    symmetric = passes(X, rows * X.size, outputs=rows * rows)
    return _call(metrics.pairwise_distances, X, metric=metric)._replace(needs=lambda _: symmetric)


def _closest() -> Workload:
    X = flights(300_000, scaled=True)[0]
    return _call(metrics.pairwise_distances_argmin_min, X, X[:1_000], quality=lambda pair: pair[1].mean())


def _area() -> Workload:
    X, delay = flights(320_000)
    return _call(metrics.roc_auc_score, delay > 15, X @ np.linalg.lstsq(X, delay)[0])


def _split() -> Workload:
    X, y = regression(1_000_000, 20)
    return _call(model_selection.train_test_split, X, y, random_state=0, quality=lambda parts: parts[3].std())


TITLE = "Distances, kernels and other functions"
WORKLOADS = {
    "cosine_distances": lambda: _distances("cosine"),
    "correlation_distances": lambda: _distances("correlation"),
    "euclidean_distances": lambda: _distances("euclidean"),
    "manhattan_distances": lambda: _distances("manhattan", 2_000),
    "argmin_flights": _closest,
    "rbf_kernel_flights": lambda: _call(pairwise.rbf_kernel, flights(6_000, scaled=True)[0]),
    "roc_auc_flights": _area,
    "train_test_split": _split,
}


def _sweep(name: str, subject: Any, call: Callable[..., Any], **options: Any) -> Sweep:
    return Sweep(name, lambda: partial(call, subject, **options), ("__call__",), subject)


def _against_few(function: Any, X: Any, **options: Any) -> Any:
    """Up to 1,000 rows are compared with themselves, and more with 1,000 of them."""
    return function(X, X if X.shape[0] <= 1_000 else X[:1_000], **options)


def _score_a_column(function: Any, X: Any) -> Any:
    columns = np.asarray(X).T
    return function(columns[0] > 0, columns[1])


_DIRECT = (
    *(metrics.pairwise_distances_argmin, metrics.pairwise_distances_argmin_min),
    *(pairwise.euclidean_distances, pairwise.manhattan_distances, pairwise.cosine_distances),
    *(pairwise.cosine_similarity, pairwise.linear_kernel, pairwise.polynomial_kernel),
    *(pairwise.sigmoid_kernel, pairwise.rbf_kernel, pairwise.laplacian_kernel),
)

SWEEPS = [
    *(
        _sweep(f"pairwise_distances({metric})", metrics.pairwise_distances, _against_few, metric=metric)
        for metric in ("cosine", "correlation")
    ),
    _sweep("pairwise_kernels(rbf)", metrics.pairwise_kernels, _against_few, metric="rbf"),
    *(_sweep(function.__name__, function, _against_few) for function in _DIRECT),
    _sweep("roc_auc_score", metrics.roc_auc_score, _score_a_column),
    _sweep("train_test_split", model_selection.train_test_split, lambda split, X: split(X, random_state=0)),
]
