"""Exact nearest rows. Screened scores bound the k-th distance, and what may beat it is measured in float64.

No row of scores is sorted. Its minima over groups of points give the bound, and name the groups to open.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.generic.screening import Screen
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite
from sklearnex_uxl.operations.cosine import cosine_distances
from sklearnex_uxl.operations.neighbours import Metric, Nearest

_FEW_GROUPS = 2**13  # so many cost next to nothing to open, however few the queries


class _Grouping(NamedTuple):
    """Point i is in fine group ``i % (coarse * size)``, and fine group j in coarse group ``j % coarse``."""

    coarse: int
    size: int

    @classmethod
    def of(cls, points: int, k: int) -> _Grouping:
        coarse = min(points, 8 * max(k, 8))
        return cls(coarse, math.ceil(math.sqrt(points / coarse)))

    @property
    def padded(self) -> int:
        return self.coarse * self.size**2


def _points(space: Workspace, X: Array, rows: slice, metric: Metric, axis: int) -> Array:
    """For the cosine, rows of unit length. A row of zeros then points along its matrix's own `axis`."""
    xp, block = space.xp, space.part(X, rows)
    if not metric.cosine:
        return block
    block, limits = xp.astype(block, xp.float64), np.finfo(X.dtype)
    lengths = xp.sqrt(space.squares(block))[:, None]
    if not float(xp.max(lengths)) < math.sqrt(limits.max):
        raise NotFinite
    zero = lengths < 10 * float(limits.eps)
    marks = xp.astype(zero, xp.float64) * space.doubles(np.arange(2) == axis)
    return xp.concat([block / xp.where(zero, space.doubles(np.inf), lengths), marks], axis=1)


def minkowski(space: Workspace, differences: Array, p: float) -> Array:
    xp = space.xp
    if p == 2:
        return xp.sqrt(space.squares(differences))
    sizes = xp.abs(differences)
    return xp.max(sizes, axis=-1) if p == math.inf else xp.sum(sizes**p, axis=-1) ** (1 / p)


def _candidates(
    space: Workspace, scores: Array, k: int, groups: _Grouping, ceiling: Callable[[Array], Array]
) -> tuple[Array, Array] | None:
    """The queries and points of the pairs that may be among the nearest, unless they are too many."""
    xp, count, fine = space.xp, scores.shape[0], groups.coarse * groups.size
    minima = xp.min(xp.reshape(scores, (count, groups.size, fine)), axis=1)
    coarse = xp.min(xp.reshape(minima, (count, groups.size, groups.coarse)), axis=1)
    limits = ceiling(xp.sort(xp.astype(coarse, xp.float64), axis=1)[:, k - 1])
    queries, opened = xp.nonzero(xp.astype(minima, xp.float64) <= limits[:, None])
    if queries.shape[0] > max(count * (fine // 16 + 16 * k), _FEW_GROUPS):
        return None
    members = opened[:, None] + fine * xp.arange(groups.size, device=space.device.handle)
    values = xp.take(xp.reshape(scores, (-1,)), xp.reshape(queries[:, None] * groups.padded + members, (-1,)))
    near = xp.astype(xp.reshape(values, members.shape), xp.float64) <= xp.take(limits, queries)[:, None]
    kept = xp.nonzero(xp.reshape(near, (-1,)))[0]
    return xp.take(queries, kept // groups.size), xp.take(xp.reshape(members, (-1,)), kept)


def ranked(
    space: Workspace, points: Array, queries: Array, pairs: tuple[Array, Array], k: int, p: float
) -> Nearest:
    """The k nearest of each query's `pairs`, which are in the order of the queries."""
    xp, handle = space.xp, space.device.handle
    owners, indices = pairs

    def measured(some: slice) -> Array:
        ends = (xp.take(rows, each[some], axis=0) for rows, each in ((queries, owners), (points, indices)))
        return minkowski(space, xp.subtract(*(xp.astype(end, xp.float64) for end in ends)), p)

    distances = space.finite(
        xp.concat([measured(some) for some in space.blocks(owners.shape[0], 40 * points.shape[1])])
    )
    order = xp.argsort(indices)
    for key in (distances, owners):
        order = xp.take(order, xp.argsort(xp.take(key, order), stable=True))
    starts = xp.searchsorted(owners, xp.arange(queries.shape[0], device=handle))
    best = xp.take(order, xp.reshape(starts[:, None] + xp.arange(k, device=handle), (-1,)))
    return Nearest(*(space.get(xp.take(each, best)).reshape(-1, k) for each in (distances, indices)))


class Search:
    """One block of points, searched by block after block of queries."""

    def __init__(self, space: Workspace, points: Array, k: int, p: float) -> None:
        self._space, self._points, self._p = space, points, p
        self._k = min(k, points.shape[0])
        self._groups = _Grouping.of(points.shape[0], self._k)
        self._tables: dict[tuple[bool, float], Array] = {}
        if p == 2:
            picks = space.driver.put(np.linspace(0, points.shape[0] - 1, 15).astype(np.int64))
            self._origin = space.doubles(shifting.middle(space.get(space.xp.take(points, picks, axis=0))))
            self._longest = space.longest(self._offsets(points))

    def _offsets(self, rows: Array) -> Array:
        return self._space.xp.astype(rows, self._space.xp.float64, copy=False) - self._origin

    def _by_screening(self, queries: Array, *, fast: bool) -> tuple[Array, Array] | None:
        space, offsets = self._space, self._offsets(queries)
        screen = Screen(space, offsets.shape[1], max(self._longest, space.longest(offsets)), fast=fast)
        if (key := (fast, screen.scale)) not in self._tables:
            self._tables = {key: screen.points(self._offsets(self._points), self._groups.padded)}
        lengths, longest = space.xp.sqrt(space.squares(offsets)) * screen.scale, self._longest * screen.scale
        scores = screen.queries(offsets) @ self._tables[key].T
        return _candidates(
            space, scores, self._k, self._groups, lambda kth: screen.ceiling(kth, lengths, longest)
        )

    def _by_differences(self, queries: Array) -> tuple[Array, Array] | None:
        space, xp = self._space, self._space.xp
        differences = xp.astype(queries, xp.float64)[:, None, :] - xp.astype(
            self._points, xp.float64, copy=False
        )
        scores = space.finite(minkowski(space, differences, self._p))
        shape = queries.shape[0], self._groups.padded - scores.shape[1]
        scores = xp.concat(
            [scores, xp.full(shape, xp.inf, dtype=xp.float64, device=space.device.handle)], axis=1
        )
        return _candidates(space, scores, self._k, self._groups, lambda kth: kth * (1 + 1e-12))

    def bytes_per_query(self) -> int:
        scores = 3 if self._p == 2 else 24 * self._points.shape[1]
        return scores * self._groups.padded + 256 * self._k * self._groups.size + 32 * self._points.shape[1]

    def nearest(self, queries: Array) -> Nearest:
        if self._p == 2:
            pairs = self._by_screening(queries, fast=True) or self._by_screening(queries, fast=False)
        else:
            pairs = self._by_differences(queries)
        if pairs is None:
            raise Declined("too many rows are equally near")
        return ranked(self._space, self._points, queries, pairs, self._k, self._p)


def _joined(parts: list[Nearest], axis: int) -> Nearest:
    return Nearest(*(np.concatenate(fields, axis) for fields in zip(*parts, strict=True)))


@on_device
def nearest_rows(
    space: Workspace, X: Array, queries: Array, k: int, metric: Metric, kind: type[Search] = Search
) -> Nearest:
    best: list[Nearest] = []
    for rows in space.blocks(len(X), 24 * X.shape[1]):
        search = kind(space, _points(space, X, rows, metric, 0), k, metric.p)
        spans = space.blocks(len(queries), search.bytes_per_query())
        found = _joined([search.nearest(_points(space, queries, span, metric, 1)) for span in spans], 0)
        found = Nearest(found.distances, found.indices.astype(np.int64) + rows.start)
        if best:
            both = _joined([*best, found], 1)
            order = np.argsort(both.distances, axis=1, kind="stable")[:, :k]
            found = Nearest(*(np.take_along_axis(each, order, 1) for each in both))
        best = [found]
    distances, indices = best[0]
    return Nearest(cosine_distances(distances) if metric.cosine else distances, indices)


@on_device
def require_finite(space: Workspace, X: Array) -> None:
    for rows in space.blocks(len(X), 16 * X.shape[1]) if X.dtype.kind == "f" else ():
        space.finite(space.part(X, rows))


KERNELS = {"nearest_rows": Kernel(nearest_rows), "require_finite": Kernel(require_finite)}
