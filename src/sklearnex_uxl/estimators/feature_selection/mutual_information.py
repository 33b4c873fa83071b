"""Mutual information by nearest neighbours. On one axis, a sorted column serves in the place of a tree."""

from __future__ import annotations

from typing import Any

import joblib
import numpy as np
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.neighbours import build_tree, nearest_in_tree
from sklearnex_uxl.operations.tables import count_within
from sklearnex_uxl.stock import mutual_information as stock
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.neighbours import tree_levels

_LEAF_ROWS = 16


def _check(X: Any, y: Any, *, n_jobs: Any = None, **others: Any) -> Task:
    if n_jobs == 0:
        raise BadInput("n_jobs is zero")
    return auxiliary_task(X)


def _mean_digamma(counts: Array) -> Any:
    return digamma(np.arange(1.0, counts.max() + 1))[counts - 1].mean()


def _neighbour_counts(values: Array, order: Array, distances: Array) -> Array:
    """For each row, those that are nearer than its distance, itself included."""
    counts = np.empty(len(values), np.int64)
    counts[order] = count_within(values[order], np.nextafter(distances[order], 0))
    return counts


def _sort_lists(distances: Array, indices: Array) -> None:
    distances.sort(axis=1)


def _of_two_continuous(x: Array, y: Array, k: int) -> Any:
    if k >= len(x):
        raise BadInput("there are too few rows for n_neighbors")
    points = np.column_stack([x, y]).astype(np.float64, copy=False)
    tree = build_tree(points, tree_levels(len(x), _LEAF_ROWS))
    distances = nearest_in_tree(points, tree, points, k + 1, np.inf, _sort_lists).distances[:, -1]
    first, second = (_mean_digamma(_neighbour_counts(own, own.argsort(), distances)) for own in points.T)
    return max(0, digamma(len(x)) + digamma(k) - first - second)


def _kth_distances(values: Array, k: int) -> Array:
    """Among sorted values, a row's k nearest are a run of which it is part."""
    padded = np.concatenate([np.full(k, -np.inf), values, np.full(k, np.inf)])
    best = np.full(len(values), np.inf)
    for start in range(k + 1):
        low, high = (padded[at : at + len(values)] for at in (start, start + k))
        np.minimum(best, np.maximum(values - low, high - values), out=best)
    return best


def _of_continuous_and_discrete(values: Array, labels: Array, most: int) -> Any:
    if values.dtype != np.float64:
        raise Declined("a target of single precision is not supported beside discrete features")
    if (known := current_call().state.get("classes")) is None or known[0] is not labels:
        known = current_call().state["classes"] = (
            labels,
            *np.unique(labels, return_inverse=True, return_counts=True)[1:],
        )
    _, classes, sizes = known
    if not (is_kept := sizes[classes] > 1).any():
        raise BadInput("no class has two rows")
    values, classes = values[is_kept], classes[is_kept]
    order, distances = values.argsort(), np.empty(len(values))
    by_class = order[classes[order].astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")]
    for rows in np.split(by_class, sizes[sizes > 1].cumsum()[:-1]):
        if stock.searches_by_products(len(rows), k := min(most, len(rows) - 1)):
            with current_call().suspending_patches():
                rows.sort()
                distances[rows] = stock.rounded_distances(values[rows], k)
        else:
            distances[rows] = _kth_distances(values[rows], k)
    terms = np.minimum(most, sizes[classes] - 1), sizes[classes], _neighbour_counts(values, order, distances)
    wanted, alike, near = map(_mean_digamma, terms)
    return max(0, digamma(len(values)) + wanted - alike - near)


@uncounted
def _estimate(X: Any, y: Any, *, n_jobs: Any, **others: Any) -> Array:
    """The seams do not reach joblib's workers, so the jobs become our threads."""
    (call := current_call()).n_jobs = n_jobs
    with joblib.parallel_config(backend="sequential"):
        return call.as_stock()


_SEAMS = (
    Seam(stock.OF_TWO_CONTINUOUS, _of_two_continuous),
    Seam(stock.OF_CONTINUOUS_AND_DISCRETE, _of_continuous_and_discrete),
)

OVERRIDES = tuple(
    Override(subject, "__call__", _check, _estimate, _SEAMS, auxiliary=True)
    for subject in (mutual_info_classif, mutual_info_regression)
)
