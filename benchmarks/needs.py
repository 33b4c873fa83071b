"""The least work that a step's method needs, counted from its data and from the model that stock fitted.

With a machine's peaks, the count gives the step's limit. It leaves out validation and Python, and assumes
that arithmetic hides the reading or the reading the arithmetic, so no program reaches it. A better method
can pass it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.neighbors import KDTree

from benchmarks.peaks import Peaks

_CACHE_BYTES = 32 * 2**20  # data up to this size is read from memory only once
_EXP = 14  # operations in one exponential, logarithm or division
_SAMPLE = 500  # queries, on which a tree search is counted
_MOST_TREE_COLUMNS = 15  # above this, stock searches by brute force


class Needs(NamedTuple):
    float32: float = 0  # arithmetic operations
    float64: float = 0
    read: float = 0  # bytes
    written: float = 0
    steps: float = 0  # loads whose address hangs on the data, each with its comparison

    def plus(self, other: Needs, times: float = 1) -> Needs:
        return Needs(*(mine + times * its for mine, its in zip(self, other, strict=True)))

    def seconds(self, peaks: Peaks) -> float:
        single, double, read, written, steps = (each / peak for each, peak in zip(self, peaks, strict=True))
        return max(single + double + steps, read + written)


def _values(X: Any) -> np.ndarray:
    return X.data if sparse.issparse(X) else X


def passes(X: Any, operations: float, count: float = 1, outputs: float = 0) -> Needs:
    """`count` passes over X, which do `operations` in all in its dtype, and write `outputs` values."""
    size = _values(X).nbytes
    return Needs(
        **{"float32" if X.dtype == np.float32 else "float64": operations},
        read=size * (count if size > _CACHE_BYTES else 1),
        written=outputs * X.dtype.itemsize,
    )


def _product(X: Any, outputs: int) -> Needs:
    return passes(X, 2 * _values(X).size * outputs, outputs=X.shape[0] * outputs)


def _cross_products(X: Any) -> Needs:
    return passes(X, X.size * (X.shape[1] + 1))


def _linear(model: Any, method: str, X: Any) -> Needs:
    return _cross_products(X) if method == "fit" else _product(X, len(np.atleast_2d(model.coef_)))


def _components(model: Any, method: str, X: Any) -> Needs:
    if method != "fit":
        return _product(X, len(model.components_))
    if sparse.issparse(X):
        return Needs().plus(_product(X, model.n_components + model.n_oversamples), 2 * model.n_iter + 2)
    return _cross_products(X).plus(passes(X[:0], 4 / 3 * X.shape[1] ** 3))


def _logistic(model: Any, method: str, X: Any) -> Needs:
    outputs = len(model.coef_)
    if method != "fit":
        return _product(X, outputs)
    steps = model.n_iter_.sum() + 1
    return passes(X, steps * outputs * (4 * _values(X).size + 2 * _EXP * X.shape[0]), steps)


def _kmeans(model: Any, method: str, X: Any) -> Needs:
    count = model.n_clusters
    if method != "fit":
        return passes(X, 2 * X.size * count, outputs=len(X) * (count if method == "transform" else 0.5))
    # Bounds can spare a Lloyd step nearly every distance, but not a look at each row's bound.
    seeding = passes(X, 2 * X.size * count * (2 + int(math.log(count))), count)
    return seeding.plus(passes(X, 2 * X.size * count)).plus(Needs(steps=len(X)), model.n_iter_)


def _mixture(model: Any, method: str, X: Any) -> Needs:
    columns = X.shape[1]
    each = columns * (columns + 3) if model.covariance_type == "full" else 3 * columns
    densities = len(X) * model.n_components * (each + _EXP)
    return (
        passes(X, 2 * densities * model.n_iter_, model.n_iter_) if method == "fit" else passes(X, densities)
    )


def search(points: Any, queries: Any, count: int) -> Needs:
    """The `count` nearest `points` to each query: by a k-d tree, or by float32 products on wide data."""
    rows, columns = points.shape
    if columns > _MOST_TREE_COLUMNS:
        pairs = len(queries) * rows / (2 if queries is points else 1)
        return Needs(float32=2 * pairs * columns, read=points.nbytes + queries.nbytes)
    tree = KDTree(points, leaf_size=16)
    sample = queries[:: math.ceil(len(queries) / _SAMPLE)]
    tree.reset_n_calls()
    tree.query(sample, count)
    nodes = sum(tree.get_tree_stats())
    visit = Needs(float64=3 * columns * (tree.get_n_calls() + 2 * nodes), steps=nodes)
    return Needs(read=points.nbytes, steps=rows * math.log2(rows)).plus(visit, len(queries) / len(sample))


def _density(model: Any, method: str, X: Any) -> Needs:
    return search(X, X, model.min_samples or model.min_cluster_size)


def _svm(model: Any, method: str, X: Any) -> Needs:
    rows, vectors = X.shape[0], len(model.support_)
    shared = _values(X).size ** 2 / rows**2 / X.shape[1]  # columns in which two rows both hold a value
    kernel = rows * vectors * (2 * shared + _EXP)
    if method != "fit":
        return passes(X, kernel)
    # The kernel is symmetric. Each step of the solver updates the gradients of the free vectors.
    return passes(
        X, kernel * (1 - vectors / rows / 2) + 4 * np.sum(model.n_iter_) * vectors / np.size(model.n_iter_)
    )


def _trees(model: Any, method: str, X: Any) -> Needs:
    trees = np.ravel(getattr(model, "estimators_", [model]))
    # A row passes through each node on its path.
    visits = [each.tree_.n_node_samples[each.tree_.children_left >= 0].sum() for each in trees]
    if method == "fit":
        return passes(X, 0)._replace(steps=sum(visits) * (trees[0].max_features_ + 1))
    depth = sum(count / each.tree_.n_node_samples[0] for count, each in zip(visits, trees, strict=True))
    return passes(X, 0)._replace(steps=depth * len(X))


def _histogram_boosting(model: Any, method: str, X: Any) -> Needs:
    trees = [predictor.nodes for stage in model._predictors for predictor in stage]
    depth = sum(nodes["count"][nodes["is_leaf"] == 0].sum() / nodes["count"][0] for nodes in trees)
    return passes(X, 0)._replace(steps=depth * len(X))


def _tsne(model: Any, method: str, X: Any) -> Needs:
    # At angle 0.5, a point meets about 4**dimensions cells on each level of the tree.
    dimensions = model.n_components
    cells = 4**dimensions * math.log(len(X), 2**dimensions)
    forces = model.n_iter_ * len(X) * (3 * model.perplexity + cells)
    return search(X, X, int(3 * model.perplexity)).plus(Needs(float32=5 * dimensions + _EXP), forces)


def _search_over_folds(model: Any, method: str, X: Any) -> Needs:
    whole = Needs()
    for _, step in model.best_estimator_.steps:
        whole = whole.plus(needs_of(step, "fit", X) or Needs())
        X = step.transform(X) if hasattr(step, "transform") else X
    return whole.plus(whole, len(model.cv_results_["params"]) * (model.n_splits_ - 1))


def _scaler(model: Any, method: str, X: Any) -> Needs:
    return passes(X, 2 * X.size, outputs=0 if method == "fit" else X.size)


_BY_MODULE: dict[str, Callable[[Any, str, Any], Needs]] = {
    "cluster._kmeans": _kmeans,
    "cluster": _density,
    "covariance": lambda model, method, X: _cross_products(X),
    "decomposition": _components,
    "ensemble._hist_gradient_boosting": _histogram_boosting,
    "ensemble": _trees,
    "linear_model._logistic": _logistic,
    "linear_model": _linear,
    "manifold": _tsne,
    "mixture": _mixture,
    "model_selection": _search_over_folds,
    "neighbors._lof": lambda model, method, X: search(X, X, model.n_neighbors + 1),
    "preprocessing": _scaler,
    "svm": _svm,
    "tree": _trees,
}


def needs_of(model: Any, method: str, X: Any) -> Needs | None:
    """What ``model.method(X)`` needs, for a fitted model, or ``None`` if its family has no count."""
    module = type(model).__module__.removeprefix("sklearn.")
    count = next((count for name, count in _BY_MODULE.items() if module.startswith(name)), None)
    return count(model, method, X) if count else None
