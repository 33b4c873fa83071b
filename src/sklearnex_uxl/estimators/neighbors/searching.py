"""``kneighbors`` and ``radius_neighbors``, on whichever index the model holds at the time of the call."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.neighbors import BallTree

from sklearnex_uxl.data.spec import DENSE, spec_of
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.dispatch.call import current_call, objection
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.neighbors import rounding, sparse, sphere
from sklearnex_uxl.estimators.neighbors.index import Index, index_of
from sklearnex_uxl.estimators.neighbors.nearest import ROWS_PER_KD_TREE_QUERY, SMALL_BALL_TREE, nearest
from sklearnex_uxl.estimators.neighbors.within import Wanted, within
from sklearnex_uxl.operations.contract import Array, BadInput, Task
from sklearnex_uxl.operations.neighbours import Nearest
from sklearnex_uxl.stock import neighbours as stock

# Queries, from which brute force is tried in the place of a small ball tree.
FEWEST_BALL_TREE_PRODUCTS = 16


def _suits_products(index: Index, X: Any, queries: int, k: Any) -> bool:
    """Whether this is a ball tree on so many columns that brute force may be faster."""
    rows, columns = index.data.shape
    return (
        isinstance(index.tree, BallTree)
        and index.metric.p == 2
        and columns > stock.MOST_TREE_COLUMNS
        and not isinstance(X, DeviceArray)
        and not (isinstance(k, Integral) and objection("products_for_ball_tree", index.data, k=k))
        and queries
        >= (FEWEST_BALL_TREE_PRODUCTS if rows <= SMALL_BALL_TREE else rows / ROWS_PER_KD_TREE_QUERY)
    )


def _check(model: Any, X: Any, k: Any, in_tree: str, by_brute_force: str) -> Task:
    if sparse.holds_sparse(model) or issparse(X):
        if not stock.is_fitted(model):
            raise BadInput("the model is not fitted")
        data = stock.training_rows(model)
        metric = model.effective_metric_, model.effective_metric_params_
        return sparse.search_task(data, data if X is None else X, *metric)
    if sphere.is_searched(model):
        data = stock.training_rows(model)
        if model.n_samples_fit_ != len(stock.fitted_tree(model).data):
            raise BadInput("the tree does not match the data that the model was fitted on")
        return sphere.search_task(in_tree, data, data if X is None else X)
    index = index_of(model)
    data, metric, fitted = index.data, index.metric, spec_of(index.data).require(DENSE)
    asked = fitted if X is None else spec_of(X)
    if (model.n_samples_fit_, asked.shape[1]) != fitted.shape or model.metric == "precomputed":
        raise BadInput("X does not match the data that the model was fitted on")
    by_products = index.tree is None or (k is not None and _suits_products(index, X, asked.shape[0], k))
    return fitted.task(
        by_brute_force if by_products else in_tree,
        search="brute"
        if index.tree is None
        else "ball_tree"
        if isinstance(index.tree, BallTree)
        else "kd_tree",
        metric=metric,
        k=k,
        others=asked.shape[0],
        queries=asked.container,
        # Whether stock selects from whole rows of a product.
        selects=metric.p == 2 and (metric.cosine or data.dtype.kind != "f"),
        has_ties=lambda: rounding.plainly_ties_by_rounding(data, metric),
    )


def spoils_search(model: Any, X: Any) -> bool:
    """Where stock's products spoil the answer, a small batch must not get another than a large one."""
    if sparse.holds_sparse(model) or sphere.is_searched(model):
        return False
    return (index := index_of(model)).tree is None and rounding.spoils_products(index.data, index.metric)


def check_nearest(model: Any, X: Any = None, n_neighbors: Any = None) -> Task:
    return _check(
        model, X, model.n_neighbors if n_neighbors is None else n_neighbors, "nearest_in_tree", "nearest_rows"
    )


def check_within(model: Any, X: Any = None) -> Task:
    return _check(model, X, None, "within_in_tree", "rows_within")


def _validated(X: Any) -> Array:
    if isinstance(X, DeviceArray):
        return X
    with inputs.validating():
        return validators.matrix(X, order="C")


def _without_self(found: Nearest) -> Nearest:
    """Drop each row from its own list. Where duplicates crowded it out, drop the first, as stock does."""
    distances, indices = found.distances[:, 1:].copy(), found.indices[:, 1:].copy()
    rows = np.flatnonzero(found.indices[:, 0] != np.arange(len(indices)))
    places = (found.indices[rows] == rows[:, None]).argmax(axis=1)
    kept = np.arange(found.indices.shape[1]) != places[:, None]
    for out, full in zip((distances, indices), found, strict=True):
        out[rows] = full[rows][kept].reshape(len(rows), out.shape[1])
    return Nearest(distances, indices)


def kneighbors(model: Any, X: Any = None, n_neighbors: Any = None, return_distance: bool = True) -> Any:
    if sparse.holds_sparse(model):
        return current_call().as_stock()
    k = model.n_neighbors if n_neighbors is None else n_neighbors
    if X is None:
        k = k + 1 if isinstance(k, Integral) and int(k) > 0 else 0
    if sphere.is_searched(model):
        tree, dtype = stock.fitted_tree(model), np.float64
        found = sphere.nearest(tree, np.asarray(tree.data) if X is None else _validated(X), k)
    else:
        index = index_of(model)
        queries = index.data if X is None else _validated(X)
        found, dtype = nearest(index, queries, k), index.distance_dtype(queries)
    if X is None:
        found = _without_self(found)
    else:
        inputs.check_columns(model, X)
    return (found.distances.astype(dtype, copy=False), found.indices) if return_distance else found.indices


def radius_neighbors(
    model: Any, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
) -> Any:
    if sparse.holds_sparse(model):
        return current_call().as_stock()
    if sort_results and not return_distance:
        raise BadInput("sorting needs the distances")
    queries, wanted = None if X is None else _validated(X), Wanted(bool(return_distance), bool(sort_results))
    radius = model.radius if radius is None else radius
    if sphere.is_searched(model):
        found = sphere.within(stock.fitted_tree(model), queries, radius, wanted)
    else:
        found = within(index_of(model), queries, radius, **wanted._asdict())
    if X is not None:
        inputs.check_columns(model, X)
    return (found.distances, found.indices) if return_distance else found.indices
