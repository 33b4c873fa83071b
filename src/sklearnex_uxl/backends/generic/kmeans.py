"""k-means. The matrix units propose each row's centre, and rows left in doubt are settled in float64."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic.screening import Screen
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.kmeans import ClusterSums


class _Rows(NamedTuple):
    """A block of X, ready to be screened."""

    span: slice
    extended: Array  # float64 offsets from the origin, and then a column of ones
    packed: Array
    lengths: Array


def _offsets(space: Workspace, X: Array, rows: slice, origin: Array) -> Array:
    return space.part(X, rows, space.wide) - origin


def _prepared(space: Workspace, screen: Screen, span: slice, offsets: Array) -> _Rows:
    xp = space.xp
    extended = xp.concat([offsets, xp.ones_like(offsets[:, :1])], axis=1)
    return _Rows(span, extended, screen.queries(offsets), xp.sqrt(space.squares(offsets)) * screen.scale)


def _assign(space: Workspace, screen: Screen, rows: _Rows, centres: Array) -> Array:
    xp, longest = space.xp, space.longest(centres) * screen.scale
    labels, best, second = space.driver.two_smallest(rows.packed @ screen.points(centres).T)
    doubtful = xp.astype(second, xp.float64) <= screen.ceiling(best, rows.lengths, longest)
    if not (unsure := xp.nonzero(doubtful)[0]).shape[0]:
        return labels
    table = xp.concat([-2 * centres, space.squares(centres)[:, None]], axis=1)
    settled = [
        xp.argmin(xp.take(rows.extended, unsure[some], axis=0) @ table.T, axis=1)
        for some in space.blocks(unsure.shape[0], 8 * sum(centres.shape))
    ]
    places = xp.clip(xp.cumulative_sum(xp.astype(doubtful, xp.int64)) - 1, min=0)
    return xp.where(doubtful, xp.take(xp.concat(settled), places), labels)


def _bytes_per_row(centres: Array) -> int:
    return 2 * centres.shape[0] + 24 * centres.shape[1]


class ScreenedLloydRun:
    """The sums change only by the rows that move."""

    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._X, self._weights, self._origin = X, weights, origin
        self._state: tuple[Array, Array] | None = None  # labels, and each cluster's sums and members
        self._prepared: dict[tuple[int, int, float], _Rows] = {}
        self._reach: float | None = None

    @property
    def labels(self) -> Array:
        return on_device(lambda space: space.get(self._state[0]).astype(np.int32))()  # type: ignore[index]

    def step(self, centres: Array) -> ClusterSums:
        return on_device(self._step)(centres)

    def _block(self, space: Workspace, screen: Screen, span: slice, origin: Array) -> _Rows:
        key = span.start, span.stop, screen.scale
        rows = self._prepared.get(key) or _prepared(
            space, screen, span, _offsets(space, self._X, span, origin)
        )
        if space.fits(12 * math.prod(self._X.shape)):
            self._prepared[key] = rows
        return rows

    def _changes(
        self, space: Workspace, rows: _Rows, labels: Array, before: Array, count: int
    ) -> tuple[Array, int]:
        """What the block's moves add to each cluster's offsets, weight and count of members with weight."""
        xp, moved = space.xp, space.xp.nonzero(labels != before)[0]
        if not moved.shape[0]:
            return 0.0, 0
        values = xp.take(rows.extended, moved, axis=0)
        if self._weights is not None:
            values = values * xp.take(space.part(self._weights, rows.span, xp.float64), moved)[:, None]
        values = xp.concat([values, xp.astype(values[:, -1:] > 0, xp.float64)], axis=1)
        clusters, change = xp.arange(count, device=space.device.handle), 0.0
        # A product adds in the same order on every run, which atomic additions do not.
        for some in space.blocks(moved.shape[0], 24 * count):
            joins, leaves = (xp.take(each, moved[some])[:, None] == clusters for each in (labels, before))
            signs = xp.astype(xp.astype(joins, xp.int8) - xp.astype(leaves, xp.int8), xp.float64)
            change = change + space.over_rows(signs, values[some, :])
        return change, moved.shape[0]

    def _step(self, space: Workspace, centres: Array) -> ClusterSums:
        xp, X, origin, points = space.xp, self._X, space.doubles(self._origin), space.doubles(centres)
        spans = list(space.blocks(len(X), _bytes_per_row(centres)))
        if self._reach is None:
            self._reach = max(space.longest(_offsets(space, X, span, origin)) for span in spans)
        screen = Screen(space, X.shape[1], max(self._reach, space.longest(points)))
        wanted = {(span.start, span.stop, screen.scale) for span in spans}
        self._prepared = {key: rows for key, rows in self._prepared.items() if key in wanted}
        sums: Array
        before, sums = self._state or (xp.full(len(X), -1, dtype=xp.int64, device=space.device.handle), 0.0)
        labels, moved = [], 0
        for span in spans:
            rows = self._block(space, screen, span, origin)
            labels.append(_assign(space, screen, rows, points))
            change, count = self._changes(space, rows, labels[-1], before[span], len(centres))
            sums, moved = sums + change, moved + count
        sums = sums * xp.astype(sums[:, -1:] > 0, xp.float64)
        found = space.get(sums)
        self._state = xp.concat(labels), sums
        return ClusterSums(found[:, :-2], found[:, -2], moved)


@on_device
def nearest_centres(space: Workspace, X: Array, centres: Array) -> Array:
    origin = shifting.middle(centres)
    points, origin = space.doubles(centres - origin), space.doubles(origin)

    def labelled(span: slice) -> Array:
        offsets = _offsets(space, X, span, origin)
        screen = Screen(space, X.shape[1], max(space.longest(offsets), space.longest(points)))
        return _assign(space, screen, _prepared(space, screen, span, offsets), points)

    return space.gather(X, map(labelled, space.blocks(len(X), _bytes_per_row(centres))), np.int32)


@on_device
def squared_distance_to_centre(
    space: Workspace, X: Array, origin: Array, centres: Array, labels: Array
) -> Array:
    xp, origin, centres = space.xp, space.doubles(origin), space.doubles(centres)

    def own(span: slice) -> Array:
        return xp.take(centres, space.part(labels, span, xp.int64), axis=0)

    spans = space.blocks(len(X), 32 * X.shape[1])
    return np.concatenate(
        [space.get(space.squares(_offsets(space, X, span, origin) - own(span))) for span in spans]
    )


@on_device
def centre_distances(space: Workspace, X: Array, centres: Array) -> Array:
    xp, origin = space.xp, shifting.middle(centres)
    points, origin = space.doubles(centres - origin), space.doubles(origin)

    def measured(span: slice) -> Array:
        offsets = _offsets(space, X, span, origin)
        squares = offsets @ (-2 * points).T + space.squares(points) + space.squares(offsets)[:, None]
        return space.finite(xp.astype(xp.sqrt(xp.clip(squares, min=0.0)), space.device.dtype(X.dtype)))

    return space.gather(X, map(measured, space.blocks(len(X), 24 * sum(centres.shape))), X.dtype)


@on_device
def seed_centres(space: Workspace, X: Array, weights: Array | None, first: int, draws: Array) -> Array:
    """Nothing comes back until the end, so the host queues steps while the device works."""
    xp, (count, columns), everything = space.xp, X.shape, slice(0, len(X))
    space.require_room(8 * count * (columns + 2 * draws.shape[1]), "k-means++")
    working = space.exact(X.dtype)
    offsets = space.part(X, everything, working) - space.driver.put(
        shifting.middle(shifting.sample_rows(X)), working
    )
    norms = space.squares(offsets)[:, None]
    ones = xp.ones_like(norms)
    # With the norms as extra columns, one product gives the squared distances.
    table, sources = xp.concat([offsets.T, norms.T, ones.T]), xp.concat([-2 * offsets, ones, norms], axis=1)
    del offsets
    factors = None if weights is None else space.part(weights, everything, working)
    zero, uniforms = space.driver.put(0, working), space.doubles(draws)
    chosen = [space.driver.put([first], xp.int64)]
    closest = xp.maximum((xp.take(sources, chosen[0], axis=0) @ table)[0, :], zero)
    for step in range(len(draws)):
        running = space.running_sums(closest if factors is None else closest * factors)
        candidates = xp.searchsorted(running[:-1], uniforms[step, :] * running[-1])
        squares = xp.minimum(xp.take(sources, candidates, axis=0) @ table, closest)
        best = xp.argmin(xp.sum(squares, axis=1) if factors is None else squares @ factors, keepdims=True)
        closest = xp.maximum(xp.take(squares, best, axis=0)[0, :], zero)
        chosen.append(xp.astype(xp.take(candidates, best), xp.int64))
    return space.get(xp.concat(chosen))


def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    return nearest_centres(X, centres.astype(np.float64)), np.empty(0, np.intp)


KERNELS = {
    "lloyd": Kernel(ScreenedLloydRun),
    "seed_centres": Kernel(seed_centres),
    "squared_distance_to_centre": Kernel(squared_distance_to_centre),
    "screen_centres": Kernel(screen_centres),
    "nearest_centres": Kernel(nearest_centres),
    "centre_distances": Kernel(centre_distances),
}
