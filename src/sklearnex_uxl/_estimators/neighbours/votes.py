"""The class shares that stock's brute-force classifiers count without calling their own searches."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from sklearnex_uxl._dispatch.outline import worth
from sklearnex_uxl._estimators.neighbours import searching
from sklearnex_uxl._estimators.neighbours.space import is_vectorised, metric_of
from sklearnex_uxl._operations.contract import Array, BadInput, Declined
from sklearnex_uxl._operations.resident import Resident


def _index(X: Any, Y: Any, weights: str, metric: Any, metric_kwargs: Any) -> searching.Index:
    if weights != "uniform" or not isinstance(X, np.ndarray | Resident) or not isinstance(Y, np.ndarray):
        raise Declined("only uniform votes on dense data are supported")
    chosen = metric_of(metric, None, metric_kwargs)
    worth(is_vectorised(chosen), "stock is as fast for this p")
    return searching.Index(Y, chosen, None)


def _shares(sizes: Array, labels: Array, classes: int) -> Array:
    """Each query's share of each class, from its run of `labels`."""
    cells = np.repeat(np.arange(len(sizes)) * classes, sizes) + labels
    counts = np.bincount(cells, minlength=len(sizes) * classes).reshape(len(sizes), classes)
    return counts / np.maximum(sizes, 1)[:, None]


def commonest(a: Array, axis: int = 0) -> tuple[Array, Array]:
    """The commonest of each row's class numbers, the lowest if they tie, and how often it occurs."""
    if axis != 1 or a.dtype.kind != "i":
        raise Declined("the labels are not rows of class numbers")
    ordered, places = np.sort(a), np.arange(a.shape[1])
    starts = np.zeros(a.shape, np.intp)
    starts[:, 1:] = (ordered[:, 1:] != ordered[:, :-1]) * places[1:]
    lengths = places + 1 - np.maximum.accumulate(starts, axis=1)
    best = np.arange(len(a))[:, None], lengths.argmax(axis=1)[:, None]
    return ordered[best], lengths[best]


def nearest_votes(
    cls: Any,
    X: Any,
    Y: Any,
    k: int,
    weights: str,
    Y_labels: Array,
    unique_Y_labels: Array,
    metric: Any = "euclidean",
    chunk_size: Any = None,
    metric_kwargs: Any = None,
    strategy: Any = None,
) -> Array:
    found = searching.nearest(_index(X, Y, weights, metric, metric_kwargs), X, k)
    return _shares(np.full(len(X), k), Y_labels[found.indices].ravel(), len(unique_Y_labels))


def radius_votes(
    cls: Any,
    X: Any,
    Y: Any,
    radius: float,
    weights: str,
    Y_labels: Array,
    unique_Y_labels: Array,
    outlier_label: Any,
    metric: Any = "euclidean",
    chunk_size: Any = None,
    metric_kwargs: Any = None,
    strategy: Any = None,
) -> Array:
    index = _index(X, Y, weights, metric, metric_kwargs)
    pieces = searching.within(index, X, radius, distances=False, by_distance=False)
    shares = np.vstack(
        [_shares(np.diff(piece.starts), Y_labels[piece.indices], len(unique_Y_labels)) for piece in pieces]
    )
    if len(outliers := np.flatnonzero(~shares.any(axis=1))):
        if outlier_label is None:
            raise BadInput("a query has no neighbours, and there is no outlier_label")
        # Stock answers for one of them, and so warns as it would have.
        labels = Y_labels, unique_Y_labels, outlier_label
        shares[outliers] = inspect.unwrap(cls.compute.__func__)(
            cls, X[outliers[:1]], Y, radius, weights, *labels, metric, chunk_size, metric_kwargs, strategy
        )
    return shares
