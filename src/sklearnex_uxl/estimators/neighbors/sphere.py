"""The haversine metric. Rows become points in space, where the nearest by chord are the nearest by arc.

Distances are stock's own formula, and stock's tree answers the queries whose lists hang on a tie.
"""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.estimators.neighbors import referral, rounding, space
from sklearnex_uxl.estimators.neighbors.boxes import with_boxes
from sklearnex_uxl.estimators.neighbors.within import Lists, Wanted, as_lists, drop_own, in_stocks_tree
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.neighbours import Nearest, listed_arcs, nearest_in_tree, within_in_tree
from sklearnex_uxl.stock import neighbours as stock
from sklearnex_uxl.stock.searches import sort_lists

# Near the far side of the sphere, stock's test of a radius is no longer that of a distance.
_LONGEST_RADIUS = 3.0
_PROBES, _MOST_TIED_SHARE = 32, 0.8


def is_haversine(metric: Any, parameters: Any, algorithm: str) -> bool:
    """Whether stock would search a ball tree with it, given enough rows."""
    return (
        isinstance(metric, str)
        and metric == "haversine"
        and not parameters
        and algorithm in ("auto", "ball_tree")
    )


def is_searched(model: Any) -> bool:
    return stock.is_fitted(model) and stock.is_haversine_tree(stock.fitted_tree(model))


def search_task(operation: str, data: Any, queries: Any) -> Task:
    rows = task(operation, queries).rows
    return task(operation, data, search="sphere", others=rows)._replace(dtype="float64")


def in_space(angles: Array) -> tuple[Array, float]:
    """The points on the unit sphere, and the most by which rounding moves each."""
    if angles.shape[1] != 2:
        raise BadInput("the haversine distance takes two columns")
    north, east = space.finite_points(angles).astype(np.float64, copy=False).T
    width = np.cos(north)
    points = np.column_stack([width * np.cos(east), width * np.sin(east), np.sin(north)])
    return points, 1e-15 * (4 + max(float(angles.max()), -float(angles.min())))


def chord(radius: Any) -> float:
    if not (isinstance(radius, Real) and 0 <= float(radius) <= _LONGEST_RADIUS):
        raise Declined("the radius is not one number between zero and nearly pi")
    return 2 * math.sin(float(radius) / 2)


def nearest(tree: Any, queries: Array, k: Any) -> Nearest:
    data = np.asarray(tree.data)
    if not isinstance(k, Integral) or not 1 <= int(k) <= len(data):
        raise BadInput("n_neighbors is not between one and the number of rows")
    (points, slack), (asked, more), count = in_space(data), in_space(queries), int(k)
    boxes = with_boxes(points, tree)

    def search(some: Array) -> tuple[Array, Array]:
        chords, rows = nearest_in_tree(points, boxes, some, min(count + 1, len(data)), 2.0, sort_lists)
        return np.ascontiguousarray(rows[:, :count]), (np.diff(chords) <= slack + more).any(axis=1)

    if search(asked[rounding.spread_rows(len(asked), _PROBES)])[1].mean() > _MOST_TIED_SHARE:
        found = Nearest(np.empty((len(asked), count)), np.empty((len(asked), count), np.int64))
        tied = np.arange(len(asked))
    else:
        rows, is_tied = search(asked)
        arcs = listed_arcs(data, queries, np.arange(0, rows.size + 1, count), rows.ravel(), reduced=True)
        # Here stock takes NumPy's arcsine, whose last bit is not the C library's on every CPU.
        arcs = 2 * np.arcsin(np.sqrt(arcs, out=arcs), out=arcs)
        found, tied = Nearest(arcs.reshape(rows.shape), rows), np.flatnonzero(is_tied)
    if len(tied):
        firsts, places = rounding.distinct(queries[tied])
        parts = referral.in_tree(lambda some: tree.query(some, count), queries[tied[firsts]])
        for ours, stocks in zip(found, zip(*parts, strict=True), strict=True):
            ours[tied] = np.concatenate(stocks)[places]
    return found


def within(tree: Any, queries: Array | None, radius: Any, wanted: Wanted) -> Lists:
    """Without `queries`, each row is one, and is not its own neighbour."""
    data = np.asarray(tree.data)
    angles, length = data if queries is None else queries, chord(radius)
    (points, slack), (asked, more) = in_space(data), in_space(angles)
    reach = length + slack + more
    pieces = within_in_tree(
        points, with_boxes(points, tree), asked, reach, 2.0, distances=True, by_distance=False
    )
    first, doubtful = 0, []
    for piece in pieces:
        edge = np.flatnonzero(piece.distances >= length - slack - more)
        doubtful.append(first - 1 + np.searchsorted(piece.starts, edge, "right"))
        own = angles[first : (first := first + len(piece.starts) - 1)]
        if wanted.distances:
            piece.distances[:] = listed_arcs(data, own, piece.starts, piece.indices, reduced=False)
    found = as_lists(pieces, np.float64, wanted)
    for distances, indices in zip(found.distances, found.indices, strict=True) if wanted.by_distance else ():
        if len(indices) > 1:
            sort_lists(distances[None], indices[None])
    if len(rows := np.unique(np.concatenate(doubtful))):
        for ours, stocks in zip(
            found, in_stocks_tree(tree, angles[rows], float(radius), wanted), strict=True
        ):
            if ours is not None:
                ours[rows] = stocks
    return drop_own(found) if queries is None else found
