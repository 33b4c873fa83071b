"""``kneighbors`` and ``radius_neighbors``, on whichever index the model holds at the time of the call."""

from __future__ import annotations

from itertools import pairwise
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import BallTree, KDTree

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._estimators import inputs, validators
from sklearnex_uxl._estimators.neighbours import space
from sklearnex_uxl._operations import neighbours as operations
from sklearnex_uxl._operations import sphere
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.neighbours import Metric, Nearest, Neighbourhoods, Tree
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock import neighbours as stock

# Set by `python -m benchmarks.sweep -k neighbors`.
FEWEST_PRODUCT_QUERIES = 32  # of a radius search, where stock's brute force is a matrix product
SMALL_DATA = 20_000  # values, from which stock's setting up of such a search outweighs one query of ours
SMALL_MANHATTAN_DATA = 400_000  # values, from which one query gains
LARGE_DATA = 2_000_000  # values, from which scaling them for the cosine takes FEWEST_COSINE_QUERIES to repay
FEWEST_COSINE_QUERIES = 8
WIDEST_SINGLE_COSINE = 1_024  # columns of float32
MOST_COLUMNS_MEASURED = 14  # columns * the share of pairs inside the radius
ROWS_PER_BALL_TREE_QUERY = 20
SMALL_BALL_TREE = 5_000  # rows, which a product meets in less time than stock takes for its shortest walk
FEWEST_BALL_TREE_PRODUCTS = 16  # queries
PRODUCT_GAIN = 8  # pairs that brute force screens while a tree measures one
_PROBES = 6


class Index(NamedTuple):
    """A model's data, its metric, and stock's tree if it has one."""

    data: Array
    metric: Metric
    tree: Any

    def kd_tree(self) -> Tree:
        """A ball tree has no boxes, so it gets a kd-tree of the same shape for this call."""
        bounds = np.asarray(self.tree.node_bounds)
        if isinstance(self.tree, KDTree):
            return Tree(np.asarray(self.tree.idx_array), bounds)
        return operations.build_tree(self.data, bounds.shape[1].bit_length())

    def suits_products(self, queries: Any, k: Any) -> bool:
        """Whether this is a ball tree on so many columns that brute force may be faster."""
        rows, columns = self.data.shape
        return (
            isinstance(self.tree, BallTree)
            and self.metric.p == 2
            and columns > stock.MOST_TREE_COLUMNS
            and not isinstance(queries, Resident)
            and space.are_few_neighbours(k, rows, columns)
        )

    def prunes_well(self, queries: Array, k: int) -> bool:
        """Whether a sample of the queries comes near few of the ball tree's leaves."""
        probes = queries[:: -(-len(queries) // _PROBES)]
        reach = operations.nearest_rows(self.data, probes, k, self.metric).distances[:, -1:]
        centres, radii = stock.leaf_balls(self.tree)
        return bool(np.mean(cdist(probes, centres) - radii <= reach) * PRODUCT_GAIN < 1)


def _index(model: Any) -> Index:
    if not stock.is_fitted(model):
        raise BadInput("the model is not fitted")
    if (tree := stock.fitted_tree(model)) is not None:
        if (p := stock.tree_order(tree)) is None:
            raise Declined("the tree's metric is not an unweighted Minkowski distance")
        return Index(np.asarray(tree.data), Metric(p), tree)
    metric = space.metric_of(model.effective_metric_, None, model.effective_metric_params_)
    if not isinstance(data := stock.training_rows(model), np.ndarray):
        raise Declined("the model was fitted on sparse data")
    return Index(data, metric, None)


def _beside(queries: Any, found: Task) -> Task:
    """The model's rows go to queries that are on a device."""
    return found._replace(layout="resident") if isinstance(queries, Resident) else found


def _require_gain(X: Any, queries: int, data: Array, k: Any, metric: Metric) -> None:
    slow_start = k is not None and data.size >= SMALL_DATA and (metric.p == 2 or validators.is_pandas(X))
    any_size = slow_start or (k is not None and metric.p == 1 and data.size >= SMALL_MANHATTAN_DATA)
    space.require_brute_gain(queries, len(data), data.shape[1], k, metric, at_any_size=any_size)
    worth(
        not (metric.cosine and data.dtype == np.float32 and data.shape[1] > WIDEST_SINGLE_COSINE),
        "stock's time goes to a matrix product, which is as fast as ours",
    )
    if k is None:
        fewest = FEWEST_PRODUCT_QUERIES if metric.p == 2 else 1
    else:
        fewest = FEWEST_COSINE_QUERIES if metric.cosine and data.size >= LARGE_DATA else 1
    worth(queries >= fewest, "for so few queries, stock is as fast")


def _check(model: Any, X: Any, k: Any, in_tree: str, by_brute_force: str) -> Task:
    data, metric, tree = index = _index(model)
    fitted_shape = shape_of(data)
    queries, columns = fitted_shape if X is None else shape_of(X)
    if (model.n_samples_fit_, columns) != fitted_shape or model.metric == "precomputed":
        raise BadInput("X does not match the data that the model was fitted on")
    if tree is None:
        _require_gain(X, queries, data, k, metric)
        return _beside(X, task(by_brute_force, data, metric=metric, others=queries))
    by_products = k is not None and index.suits_products(X, k)
    worth(
        isinstance(tree, KDTree)
        or queries * ROWS_PER_BALL_TREE_QUERY >= len(data)
        or (by_products and len(data) <= SMALL_BALL_TREE and queries >= FEWEST_BALL_TREE_PRODUCTS),
        "for so few queries, stock's ball tree is faster than building a kd-tree",
    )
    if by_products:
        return task(by_brute_force, data, metric=metric, others=queries)
    return _beside(X, task(in_tree, data))


def check_nearest(model: Any, X: Any = None, n_neighbors: Any = None) -> Task:
    return _check(
        model, X, model.n_neighbors if n_neighbors is None else n_neighbors, "nearest_in_tree", "nearest_rows"
    )


def check_within(model: Any, X: Any = None) -> Task:
    return _check(model, X, None, "within_in_tree", "rows_within")


def _validated(X: Any) -> Array:
    if isinstance(X, Resident):
        return X
    with inputs.validating():
        return validators.matrix(X, order="C")


def finite_points(X: Array) -> Array:
    operations.require_finite(points := space.as_points(X))
    return points


def _distance_dtype(model: Any, index: Index, queries: Array) -> Any:
    """Outside its trees and reductions, stock takes products in the precision of the data."""
    single = index.data.dtype == queries.dtype == np.float32 and index.metric.p == 2
    plain = single and not stock.uses_reductions(index.data, queries, model.effective_metric_)
    return np.float32 if plain else np.float64


def nearest(index: Index, queries: Array, k: Any) -> Nearest:
    if not isinstance(k, Integral) or not 1 <= int(k) <= len(index.data):
        raise BadInput("n_neighbors is not between one and the number of rows")
    if index.tree is not None:
        points, call = finite_points(queries), current_call()
        by_products = call.task is not None and call.task.operation == "nearest_rows"
        if by_products and (len(index.data) <= SMALL_BALL_TREE or not index.prunes_well(points, int(k))):
            return operations.nearest_rows(index.data, points, int(k), index.metric)
        return operations.nearest_in_tree(index.data, index.kd_tree(), points, int(k), index.metric.p)
    space.ignore_n_jobs()
    data = space.as_points(index.data)
    return operations.nearest_rows(
        data, data if queries is index.data else finite_points(queries), int(k), index.metric
    )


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
    index, k = _index(model), model.n_neighbors if n_neighbors is None else n_neighbors
    queries = index.data if X is None else _validated(X)
    if X is None:
        found = _without_self(nearest(index, queries, k + 1 if isinstance(k, Integral) and int(k) > 0 else 0))
    else:
        found = nearest(index, queries, k)
        inputs.check_columns(model, X)
    if not return_distance:
        return found.indices
    return found.distances.astype(_distance_dtype(model, index, queries), copy=False), found.indices


def _on_sphere(data: Array, queries: Array | None) -> tuple[Array, ...]:
    if queries is not None:
        return tuple(sphere.on_sphere(data, queries))
    if sphere.has_zero_rows(data):
        raise Declined("rows of zeros have no direction")
    return *sphere.on_sphere(data), None


def _require_few_within(data: Array, queries: Array, radius: float) -> None:
    """Each distance returned is measured afresh, while stock's come free with its product."""
    if data.shape[1] > MOST_COLUMNS_MEASURED:
        rows, asked = data[:: len(data) // 64 + 1], queries[:: len(queries) // 16 + 1]
        share = np.mean(cdist(asked, rows) <= radius)
        worth(
            share * data.shape[1] <= MOST_COLUMNS_MEASURED,
            "with so many rows inside the radius, measuring them exactly would be most of the work",
        )


def within(
    index: Index, queries: Array | None, radius: Any, *, distances: bool, by_distance: bool
) -> list[Neighbourhoods]:
    if not isinstance(radius, Real) or not float(radius) >= 0:
        raise Declined("the radius is not one number of zero or more")
    (data, (p, cosine), tree), radius = index, float(radius)
    points = None if queries is None else finite_points(queries)
    wanted = {"distances": distances, "by_distance": by_distance}
    if tree is not None:
        return operations.within_in_tree(data, index.kd_tree(), points, radius, p, **wanted)
    space.ignore_n_jobs()
    if cosine:
        data, points = _on_sphere(space.as_points(data), points)
        radius = sphere.chord(radius)
    else:
        radius = space.brute_radius(radius, p, data, data if queries is None else queries)
        data = space.as_points(data)
    if distances and p == 2:
        _require_few_within(data, data if points is None else points, radius)
    pieces = operations.rows_within(data, points, radius, p, **wanted)
    for piece in pieces if cosine else ():
        piece.distances[:] = sphere.cosine_distances(piece.distances)
    return pieces


def _ragged(pieces: list[Neighbourhoods], field: str, dtype: Any) -> Array:
    """An array of objects: an array for each query."""
    rows = (
        values[start:end]
        for piece in pieces
        for values in [getattr(piece, field).astype(dtype, copy=False)]
        for start, end in pairwise(piece.starts.tolist())
    )
    return np.fromiter(rows, object, sum(len(piece.starts) - 1 for piece in pieces))


def radius_neighbors(
    model: Any, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
) -> Any:
    if sort_results and not return_distance:
        raise BadInput("sorting needs the distances")
    index, queries = _index(model), None if X is None else _validated(X)
    radius = model.radius if radius is None else radius
    pieces = within(index, queries, radius, distances=bool(return_distance), by_distance=bool(sort_results))
    if X is not None:
        inputs.check_columns(model, X)
    indices = _ragged(pieces, "indices", np.intp)
    if not return_distance:
        return indices
    dtype = _distance_dtype(model, index, index.data if queries is None else queries)
    return _ragged(pieces, "distances", dtype), indices
