"""The nearest rows, with ties settled as stock settles them.

A search for one neighbour more shows which queries have a tie. Those are searched again in stock's way, and
where a probe shows that most have one, or the batch is too small to probe, all go that way at once.
"""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import KDTree

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.registry import NATIVE
from sklearnex_uxl.estimators import row_access
from sklearnex_uxl.estimators.neighbors import referral, rounding, space
from sklearnex_uxl.estimators.neighbors.index import Index
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations import neighbours as operations
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput
from sklearnex_uxl.operations.neighbours import Nearest
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock import searches
from sklearnex_uxl.stock.searches import sort_lists

# Set by `python -m benchmarks sweep -k neighbors`.
ROWS_PER_KD_TREE_QUERY = 20  # up to which a kd-tree is built in place of a ball tree
SMALL_BALL_TREE = 5_000  # rows, which a product meets in less time than stock takes for its shortest walk
PRODUCT_GAIN = 8  # pairs that brute force screens while a tree measures one
FEWEST_PROBED = 128  # queries, which repay a probe's pass over all the rows
MOST_TIED_SHARE = 0.4  # of the queries, above which searching twice costs more than it saves
_PRUNING_PROBES = 6
_FEWEST_DEDUPLICATED = 16


def _joined(parts: list[Any]) -> Nearest:
    return Nearest(*(np.concatenate(fields) for fields in zip(*parts, strict=True)))


def _has_tie(index: Index, queries: Array, distances: Array) -> Array:
    reach = rounding.margin(index.metric, index.precision(queries), distances[:, 1:])
    return (distances[:, 1:] - distances[:, :-1] <= reach).any(axis=1)


def _in_stocks_tree(index: Index, queries: Array, k: int) -> Nearest:
    if rounding.multiplies_powers(index.metric):
        return _joined(referral.in_tree(lambda some: index.tree.query(some, k), queries))
    return operations.nearest_in_tree(index.data, index.own_tree(), queries, k, index.metric.p, sort_lists)


def _by_exact_distances(index: Index, queries: Array, k: int, own: Array | None) -> Nearest:
    """Stock's choice by brute force, had it made no rounding errors."""
    data, points = space.as_points(index.data), space.as_points(queries)
    if index.uses_reductions(queries):
        starts = searches.heap_starts(str(index.strategy), len(data))
        any_order = index.uses_products(queries)
        return operations.nearest_by_heaps(
            data, points, k, index.metric.p, starts, sort_lists, any_order=any_order
        )
    if index.metric.cosine:
        data, points = cosine.unit_rows(data, points)
    parts = []
    for block in row_blocks(len(points), len(data), fewest=32):
        squares = operations.squared_distances(data, points[block])
        if own is not None:
            squares[np.arange(len(squares)), own[block]] = 0
        parts.append(searches.select_nearest(squares, k, searches.PRODUCT_METRIC))
    distances, indices = _joined(parts)
    return Nearest(cosine.cosine_distances(distances) if index.metric.cosine else distances, indices)


def _by_stocks_distances(index: Index, queries: Array, k: int, own: Array | None, exact: bool) -> Nearest:
    name = index.metric_name
    if index.uses_reductions(queries):
        options = index.metric_options, str(index.strategy)
        return Nearest(*searches.nearest_by_heaps(index.data, queries, k, name, *options))
    parts = referral.by_distance_rows(
        lambda rows: searches.select_nearest(rows, k, name), index, queries, own, exact=exact
    )
    return _joined(parts)


def _unspoiled(index: Index, queries: Array, found: Nearest, own: Array | None) -> Nearest:
    """What stock's products found, but for the queries where their rounding did more than settle ties."""
    (count, k), indices = found.indices.shape, found.indices
    owners = np.repeat(np.arange(count), k)
    distances = referral.mended(index, queries, owners, indices.ravel(), found.distances.ravel())
    distances = distances.reshape(count, k)
    if own is not None:
        distances[indices == own[:, None]] = 0
    distances.sort()
    furthest = referral.compared(index, distances[:, -1])
    harmless = rounding.HARMLESS[index.precision(queries)] * furthest
    # No row can beat duplicates of the query, whatever the error.
    duplicates = furthest <= (1e-28 if index.metric.cosine else 0)
    if len(rows := np.flatnonzero((referral.product_errors(index, queries) > harmless) & ~duplicates)):
        exact = _by_exact_distances(index, queries[rows], k, None if own is None else own[rows])
        distances[rows], indices[rows] = exact
    return Nearest(distances, indices)


def _has_stocks_heaps(index: Index, queries: Array, rows: Array, exact: bool) -> bool:
    """Whether stock keeps heaps, and ours settle ties as they do. `rows` are a sample of the data."""
    is_plain = not index.uses_products(queries) and not rounding.multiplies_powers(index.metric)
    sums_alike = is_plain and index.precision(queries) == np.float64
    # Off a grid only duplicates tie, and they do so however their distances are rounded.
    return index.uses_reductions(queries) and (exact or sums_alike or not rounding.lie_on_grid(rows))


def _by_brute_force(
    index: Index, queries: Array, k: int, own: Array | None, rows: Array, exact: bool
) -> Nearest:
    """`rows` are a sample of the data, and `exact` says that stock rounds nothing."""
    metric, precision, products = index.metric, index.precision(queries), index.uses_products(queries)
    if _has_stocks_heaps(index, queries, rows, exact):
        return _by_exact_distances(index, queries, k, own)
    if products and not exact and rounding.lie_far_from_zero(metric, precision, rows):
        return _by_exact_distances(index, queries, k, own)
    found = _by_stocks_distances(index, queries, k, own, exact)
    return _unspoiled(index, queries, found, own) if products and not exact else found


def _with_strategy(index: Index, batch: Array) -> Index:
    return index._replace(strategy=index.strategy or searches.chosen_strategy(len(batch), len(index.data)))


def _as_stock(index: Index, batch: Array, chosen: Array | None, k: int) -> Nearest:
    """Stock's neighbours for the `chosen` rows of a batch, or for all. Equal queries are searched once."""
    queries = row_access.host_copy(batch) if chosen is None else batch[chosen]
    own, exact, rows, places = None, False, index.data, None
    if index.tree is None:
        index = _with_strategy(index, batch)
        queries, rows = np.ascontiguousarray(queries), rounding.sample(index.data)
        exact = rounding.are_exact(index.metric, index.precision(queries), rows, queries)
        if not exact and index.zeroes_diagonal(batch):
            own = np.arange(len(batch)) if chosen is None else chosen
    if own is None and len(queries) >= _FEWEST_DEDUPLICATED:
        firsts, places = rounding.distinct(queries)
        queries = queries[firsts]
    if index.tree is None:
        found = _by_brute_force(index, queries, k, own, rows, exact)
    else:
        found = _in_stocks_tree(index, queries, k)
    return found if places is None else Nearest(found.distances[places], found.indices[places])


def _settled(index: Index, queries: Array, k: int, found: Nearest) -> Nearest:
    """The first k of `found`, which has one more if there is one."""
    tied = np.flatnonzero(_has_tie(index, queries, found.distances))
    distances, indices = (np.ascontiguousarray(each[:, :k]) for each in found)
    if len(tied):
        distances[tied], indices[tied] = _as_stock(index, queries, tied, k)
    return Nearest(distances, indices)


def _mostly_tie(index: Index, queries: Array, search: Callable[[Array], Nearest]) -> bool:
    count = 4 if len(queries) < 8 * FEWEST_PROBED else 16
    found = search(queries[rounding.spread_rows(len(queries), count)])
    return bool(_has_tie(index, queries, found.distances).mean() > MOST_TIED_SHARE)


def _sample_mostly_ties(index: Index, data: Array, points: Array) -> bool:
    """A probe for a batch that is too small to repay a pass over all the rows."""
    if not rounding.repeats_values(data):
        return False
    rows = data[rounding.spread_rows(len(data), rounding.SAMPLED_ROWS)]
    found = operations.nearest_rows(rows, points[:4], min(len(rows), 24), index.metric)
    return rounding.tied_share(found.distances) > 0.1


def _starts_with_heaps(index: Index, queries: Array) -> bool:
    """No sample shows duplicates, and for a small batch our heaps cost little more than a plain search."""
    first = current_call().route.first
    if (
        len(queries) >= FEWEST_PROBED
        or first is None
        or first.backend != NATIVE
        or not index.uses_reductions(queries)
    ):
        return False
    rows = rounding.sample(index.data)
    exact = rounding.are_exact(index.metric, index.precision(queries), rows, queries)
    return _has_stocks_heaps(index, queries, rows, exact)


def _without_tree(index: Index, queries: Array, k: int) -> Nearest:
    space.ignore_n_jobs()
    data, wanted = space.as_points(index.data), min(k + 1, len(index.data))
    points = data if queries is index.data else space.finite_points(queries)

    def search(some: Array) -> Nearest:
        return operations.nearest_rows(data, some, wanted, index.metric)

    if isinstance(points, DeviceArray):
        return _settled(index, queries, k, search(points))
    if _starts_with_heaps(index, queries):
        current_call().backend = NATIVE
        return _by_exact_distances(_with_strategy(index, queries), queries, k, None)
    if len(points) < FEWEST_PROBED:
        tied = _sample_mostly_ties(index, data, points)
    else:
        tied = _mostly_tie(index, queries, lambda some: search(space.as_points(some)))
    return _as_stock(index, queries, None, k) if tied else _settled(index, queries, k, search(points))


def _prunes_well(index: Index, queries: Array, k: int) -> bool:
    """Whether a sample of the queries comes near few of the ball tree's leaves."""
    probes = queries[:: -(-len(queries) // _PRUNING_PROBES)]
    reach = operations.nearest_rows(index.data, probes, k, index.metric).distances[:, -1:]
    centres, radii = stock.leaf_balls(index.tree)
    return bool(np.mean(cdist(probes, centres) - radii <= reach) * PRODUCT_GAIN < 1)


def _with_tree(index: Index, queries: Array, k: int) -> Nearest:
    """A ball tree prunes poorly, so a large batch without ties gets a kd-tree, or brute force."""
    data, metric, call = index.data, index.metric, current_call()
    tree, wanted = index.own_tree(), min(k + 1, len(data))
    by_products = call.main_operation == "nearest_rows"
    by_products = by_products and (len(data) <= SMALL_BALL_TREE or not _prunes_well(index, queries, k))
    keeps_tree = isinstance(index.tree, KDTree) or len(queries) * ROWS_PER_KD_TREE_QUERY < len(data)
    if keeps_tree and not by_products and not rounding.multiplies_powers(metric):
        return operations.nearest_in_tree(data, tree, queries, k, metric.p, sort_lists)

    def search(some: Array) -> Nearest:
        if by_products:
            return operations.nearest_rows(data, some, wanted, metric)
        return operations.nearest_in_tree(data, tree, some, wanted, metric.p, sort_lists)

    if len(queries) >= FEWEST_PROBED and _mostly_tie(index, queries, search):
        return _as_stock(index, queries, None, k)
    if not keeps_tree and not by_products:
        tree = index.new_kd_tree()
    return _settled(index, queries, k, search(queries))


def nearest(index: Index, queries: Array, k: Any) -> Nearest:
    if not isinstance(k, Integral) or not 1 <= int(k) <= len(index.data):
        raise BadInput("n_neighbors is not between one and the number of rows")
    if index.tree is None:
        return _without_tree(index, queries, int(k))
    return _with_tree(index, space.finite_points(queries), int(k))
