"""The class shares that stock's brute-force classifiers count without calling their own searches."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.estimators.neighbors.index import Index
from sklearnex_uxl.estimators.neighbors.nearest import nearest
from sklearnex_uxl.estimators.neighbors.space import metric_of
from sklearnex_uxl.estimators.neighbors.within import within
from sklearnex_uxl.operations.contract import Array, BadInput, Declined

_LISTS_AT_ONCE = 512


def _index(X: Any, Y: Any, weights: str, metric: Any, metric_kwargs: Any) -> Index:
    if weights != "uniform" or not isinstance(X, np.ndarray | DeviceArray) or not isinstance(Y, np.ndarray):
        raise Declined("only uniform votes on dense data are supported")
    chosen = metric_of(metric, None, metric_kwargs)
    return Index(Y, chosen, None, metric, metric_kwargs)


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
    index = _index(X, Y, weights, metric, metric_kwargs)
    found = nearest(index._replace(strategy=None if strategy == "auto" else strategy), X, k)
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
    lists = within(index, X, radius, distances=False, by_distance=False).indices
    shares = np.vstack(
        [
            _shares(np.array(list(map(len, some))), Y_labels[np.concatenate(some)], len(unique_Y_labels))
            for some in np.array_split(lists, len(lists) // _LISTS_AT_ONCE + 1)
        ]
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
