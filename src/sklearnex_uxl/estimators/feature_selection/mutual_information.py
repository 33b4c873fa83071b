"""Mutual information between each column and the target.

Where either is continuous it comes from nearest neighbours, and on one axis a sorted column serves in the
place of a tree. Where both are discrete it comes from a table of counts, for which only non-zeros are sorted.
"""

from __future__ import annotations

from typing import Any

import joblib
import numpy as np
from scipy.special import digamma
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from sklearnex_uxl.data.spec import MATRICES, auxiliary_task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.neighbours import build_tree, nearest_in_tree
from sklearnex_uxl.operations.tables import count_within
from sklearnex_uxl.stock import mutual_information as stock
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.neighbours import tree_levels

_LEAF_ROWS = 16
_MOST_CELLS = 1 << 20  # of a dense table of counts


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


def _classes(labels: Array) -> tuple[Array, Array, Array]:
    """The distinct labels, each row's place among them, and their counts. A target's serve all columns."""
    state = current_call().state
    if state.get("labels") is not labels:
        with inputs.validating():
            state.update(labels=labels, classes=np.unique(labels, return_inverse=True, return_counts=True))
    return state["classes"]


def _of_continuous_and_discrete(values: Array, labels: Array, most: int) -> Any:
    if values.dtype != np.float64:
        raise Declined("a target of single precision is not supported beside discrete features")
    _, classes, sizes = _classes(labels)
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
def _of_two_discrete(step: Any, x: Array, y: Array, **unused: Any) -> float:
    labels, classes, sizes = _classes(y)
    rows = np.flatnonzero(x != 0)
    values, places = np.unique(x[rows], return_inverse=True)
    if len(values) * len(labels) > _MOST_CELLS:
        return step(x, y)
    if not all(stock.are_plain_labels(each, len(x)) for each in (values, labels)):
        stock.check_clusterings(x, y)  # which warns
    cells = np.bincount(places * len(labels) + classes[rows], minlength=len(values) * len(labels))
    counts = cells.reshape(len(values), len(labels))
    if len(rows) < len(x):  # the terms are summed in the order of the values, so zero takes its own place
        below = values.searchsorted(0)
        counts = np.concatenate([counts[:below], [sizes - counts.sum(axis=0)], counts[below:]])
    return step(None, None, contingency=counts)


@uncounted
def _estimate(X: Any, y: Any, *, n_jobs: Any, **others: Any) -> Array:
    """The seams do not reach joblib's workers, so the jobs become our threads."""
    (call := current_call()).n_jobs = n_jobs
    with joblib.parallel_config(backend="sequential"):
        return call.as_stock()


_SEAMS = (
    Seam(stock.OF_TWO_CONTINUOUS, _of_two_continuous),
    Seam(stock.OF_CONTINUOUS_AND_DISCRETE, _of_continuous_and_discrete),
    Seam(stock.OF_TWO_DISCRETE, _of_two_discrete, wraps=True),
)

OVERRIDES = tuple(
    Override(subject, "__call__", _check, _estimate, _SEAMS, accepts=MATRICES, auxiliary=True)
    for subject in (mutual_info_classif, mutual_info_regression)
)
