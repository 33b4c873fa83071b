"""The rows within a radius. Stock's routines answer the queries where its rounding decides the list."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain, pairwise
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.dispatch.call import require_gain
from sklearnex_uxl.estimators.neighbors import referral, rounding, space
from sklearnex_uxl.estimators.neighbors.index import Index
from sklearnex_uxl.operations import cosine
from sklearnex_uxl.operations import neighbours as operations
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.neighbours import Neighbourhoods
from sklearnex_uxl.stock import searches

MOST_DOUBTFUL_SHARE = 0.4  # of the queries, above which searching twice costs more than it saves
_PROBES = 4


class Lists(NamedTuple):
    """Arrays of objects, which hold an array for each query."""

    indices: Array
    distances: Array  # None unless asked for


class Wanted(NamedTuple):
    distances: bool
    by_distance: bool


def _objects(arrays: Iterable[Array], count: int = -1) -> Array:
    return np.fromiter(arrays, object, count)


def as_lists(pieces: list[Neighbourhoods], dtype: Any, wanted: Wanted) -> Lists:
    def ragged(field: str, dtype: Any) -> Array:
        rows = (
            values[start:end]
            for piece in pieces
            for values in [getattr(piece, field).astype(dtype, copy=False)]
            for start, end in pairwise(piece.starts.tolist())
        )
        return _objects(rows, sum(len(piece.starts) - 1 for piece in pieces))

    return Lists(ragged("indices", np.intp), ragged("distances", dtype) if wanted.distances else None)


def _owners(piece: Neighbourhoods) -> Array:
    return np.repeat(np.arange(len(piece.starts) - 1), np.diff(piece.starts))


def _with_ties(piece: Neighbourhoods, margin: Array = 0) -> Array:
    """Marks the queries whose distances do not rise by more than `margin` at every step."""
    level = np.zeros(len(piece.distances) + 1, bool)
    level[1:-1] = np.diff(piece.distances) <= margin
    level[piece.starts] = False
    return np.logical_or.reduceat(level, piece.starts[:-1])


def _sort_ties(piece: Neighbourhoods, *, stably: bool) -> None:
    """Kernels leave a list that has ties in the order in which stock finds it."""
    tied = np.flatnonzero(_with_ties(piece))
    for start, end in zip(piece.starts[tied].tolist(), piece.starts[tied + 1].tolist(), strict=True):
        distances, indices = piece.distances[start:end], piece.indices[start:end]
        if stably:
            order = np.argsort(distances, kind="stable")
            distances[:], indices[:] = distances[order], indices[order]
        else:
            searches.sort_lists(distances[None], indices[None])


def _without_own(pieces: list[Neighbourhoods]) -> list[Neighbourhoods]:
    first = 0
    for place, piece in enumerate(pieces):
        own = np.flatnonzero(piece.indices == first + _owners(piece))
        first += len(piece.starts) - 1
        pieces[place] = Neighbourhoods(
            piece.starts - np.searchsorted(own, piece.starts),
            np.delete(piece.indices, own),
            np.delete(piece.distances, own) if len(piece.distances) else piece.distances,
        )
    return pieces


def _require_few_within(index: Index, queries: Array, radius: float) -> None:
    """Each distance returned is measured afresh, while stock's come free with its product."""

    def share_inside() -> float:
        ends = [rounding.sample(queries, 16), rounding.sample(index.data, 64)]
        return np.mean(cdist(*(cosine.unit_rows(*ends) if index.metric.cosine else ends)) <= radius)

    require_gain("distances_within", queries, share_inside=share_inside)


def _search(index: Index, queries: Array | None, radius: float, wanted: Wanted) -> list[Neighbourhoods]:
    """Without `queries`, each row is one, and is left out of its own list."""
    metric, asked = index.metric, index.data if queries is None else queries
    points = None if queries is None else space.finite_points(queries)
    if index.tree is not None:
        tree = index.own_tree()
        pieces = operations.within_in_tree(index.data, tree, points, radius, metric.p, **wanted._asdict())
    else:
        radius = cosine.chord(radius) if metric.cosine else radius
        if wanted.distances and metric.p == 2:
            _require_few_within(index, asked, radius)
        pieces = operations.rows_within(
            space.as_points(index.data), points, radius, metric, **wanted._asdict()
        )
    for piece in pieces:
        if wanted.by_distance:
            _sort_ties(piece, stably=index.tree is None and not index.uses_reductions(asked))
        if metric.cosine:
            piece.distances[:] = cosine.cosine_distances(piece.distances)
    return pieces


def _from_distance_rows(index: Index, rows: Array, radius: float, wanted: Wanted) -> tuple[Any, Any]:
    squared = index.metric_name == searches.PRODUCT_METRIC
    indices = [np.flatnonzero(row <= (radius * radius if squared else radius)) for row in rows]
    if not wanted.distances:
        return indices, ()
    distances = [np.sqrt(row[own]) if squared else row[own] for row, own in zip(rows, indices, strict=True)]
    for place in range(len(rows)) if wanted.by_distance else ():
        order = np.argsort(distances[place], kind="stable")
        indices[place], distances[place] = indices[place][order], distances[place][order]
    return indices, distances


def _joined(parts: list[Any], wanted: Wanted) -> Lists:
    indices, distances = (_objects(chain.from_iterable(each)) for each in zip(*parts, strict=True))
    return Lists(indices, distances if wanted.distances else None)


def in_stocks_tree(tree: Any, queries: Array, radius: float, wanted: Wanted) -> Lists:
    options = {"return_distance": wanted.distances, "sort_results": wanted.by_distance}
    parts = referral.in_tree(lambda some: tree.query_radius(some, radius, **options), queries)
    return _joined(parts if wanted.distances else [(part, ()) for part in parts], wanted)


def drop_own(found: Lists) -> Lists:
    for row, indices in enumerate(found.indices):
        others = indices != row
        for lists in found[: 1 + (found.distances is not None)]:
            lists[row] = lists[row][others]
    return found


def _by_stock(index: Index, queries: Array, radius: float, wanted: Wanted, own: Array | None) -> Lists:
    if index.uses_reductions(queries):
        metric = index.metric_name, index.metric_options
        found = searches.within_by_reduction(index.data, queries, radius, *metric, **wanted._asdict())
        return Lists(*found[::-1]) if wanted.distances else Lists(found, None)
    if index.tree is not None:
        return in_stocks_tree(index.tree, queries, radius, wanted)
    parts = referral.by_distance_rows(
        lambda rows: _from_distance_rows(index, rows, radius, wanted), index, queries, own
    )
    return _joined(parts, wanted)


def _mend(index: Index, queries: Array, found: Lists, own: Array | None, wanted: Wanted) -> None:
    sizes = [len(each) for each in found.indices]
    owners, rows = np.repeat(np.arange(len(sizes)), sizes), np.concatenate(found.indices)
    distances = referral.mended(index, queries, owners, rows, np.concatenate(found.distances))
    if own is not None:
        distances[rows == own[owners]] = 0
    for each, start in zip(found.distances, np.cumsum([0, *sizes]).tolist(), strict=False):
        each[:] = distances[start : start + len(each)]
        if wanted.by_distance:
            each.sort(kind="stable")


def _as_stock(index: Index, batch: Array, chosen: Array, radius: float, wanted: Wanted) -> Lists:
    """Stock's lists for the `chosen` rows of a batch. Equal queries are searched once."""
    queries, own = batch[chosen], chosen if index.zeroes_diagonal(batch) else None
    firsts, places = rounding.distinct(queries) if own is None else (np.arange(len(chosen)),) * 2
    found = _by_stock(index, queries[firsts], radius, wanted, own)
    if wanted.distances and index.uses_products(queries):
        _mend(index, queries[firsts], found, own, wanted)
    copy = np.copy if len(firsts) < len(places) else np.asarray
    return Lists(*(None if each is None else _objects(map(copy, each[places])) for each in found))


def rounding_may_decide(index: Index, queries: Array, radius: float) -> bool:
    """Whether rows may lie at the radius, or equally far, and stock rounds their distances as we do not."""
    metric, precision, products = index.metric, index.precision(queries), index.uses_products(queries)
    if index.tree is not None:
        return rounding.multiplies_powers(metric) and rounding.lie_on_grid(rounding.sample(index.data))
    if metric.p in (1, np.inf) and precision == np.float64:
        return False
    rows, asked = rounding.sample(index.data), rounding.sample(queries)
    # A power or a root of the radius is rounded even where the distances are not.
    plain = index.metric_name == searches.PRODUCT_METRIC or metric.p in (1, np.inf)
    if plain and rounding.are_exact(metric, precision, rows, asked):
        return False
    if products:
        error = rounding.product_error(metric, precision, np.einsum("ij,ij->i", asked, asked)).max()
        if error > rounding.HARMLESS[precision] * (radius if metric.cosine else radius * radius):
            return False
    return rounding.lie_on_grid(rows) or (metric.cosine and cosine.has_zero_rows(space.as_points(queries)))


def _doubtful(
    index: Index, queries: Array, radius: float, wanted: Wanted
) -> tuple[list[Neighbourhoods], Array]:
    """A search a little beyond the radius, and a mark on the queries whose lists hang on rounding."""
    metric, precision = index.metric, index.precision(queries)
    margin = rounding.margin(metric, precision, radius)
    pieces, marks = _search(index, queries, radius + margin, wanted._replace(distances=True)), []
    for piece in pieces:
        near = np.flatnonzero(piece.distances >= radius - margin)
        mark = np.zeros(len(piece.starts) - 1, bool)
        mark[np.searchsorted(piece.starts, near, "right") - 1] = True
        if wanted.by_distance:
            mark |= _with_ties(piece, rounding.margin(metric, precision, piece.distances[1:]))
        marks.append(mark)
    doubtful = np.concatenate(marks)
    return pieces, doubtful | ~queries.any(axis=1) if metric.cosine else doubtful


def applied_radius(index: Index, queries: Array, radius: float) -> float:
    if index.tree is not None or index.metric.cosine:
        return radius
    return space.brute_radius(radius, index.metric.p, index.data, queries)


def _settled(index: Index, queries: Array, radius: float, wanted: Wanted) -> Lists:
    applied, probes = (
        applied_radius(index, queries, radius),
        queries[rounding.spread_rows(len(queries), _PROBES)],
    )
    if (
        len(queries) > 2 * _PROBES
        and _doubtful(index, probes, applied, wanted)[1].mean() > MOST_DOUBTFUL_SHARE
    ):
        space.finite_points(queries)
        return _as_stock(index, queries, np.arange(len(queries)), radius, wanted)
    pieces, doubtful = _doubtful(index, queries, applied, wanted)
    found = as_lists(pieces, index.distance_dtype(queries), wanted)
    if len(rows := np.flatnonzero(doubtful)):
        for ours, stocks in zip(found, _as_stock(index, queries, rows, radius, wanted), strict=True):
            if ours is not None:
                ours[rows] = stocks
    return found


def within(index: Index, queries: Array | None, radius: Any, *, distances: bool, by_distance: bool) -> Lists:
    """Without `queries`, each row is one, and is not its own neighbour."""
    if not isinstance(radius, Real) or not float(radius) >= 0:
        raise Declined("the radius is not one number of zero or more")
    radius, wanted = float(radius), Wanted(distances, by_distance)
    asked = index.data if queries is None else queries
    if index.tree is None:
        space.ignore_n_jobs()
    if radius < np.inf and rounding_may_decide(index, asked, radius):
        found = _settled(index, asked, radius, wanted)
        return drop_own(found) if queries is None else found
    # Stock sorts a list before it takes the row itself out, which changes the order of equals.
    sorts_own = queries is None and by_distance
    pieces = _search(index, asked if sorts_own else queries, applied_radius(index, asked, radius), wanted)
    return as_lists(_without_own(pieces) if sorts_own else pieces, index.distance_dtype(asked), wanted)
