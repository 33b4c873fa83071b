"""DBSCAN's steps, exact also for rows that lie just the radius apart, which oneDAL's own may misjudge.

oneDAL's products decide each pair that their error bound lets them, and the rest are measured. Its DBSCAN,
with a radius that is a little short, links nearly all of the core rows, and sweeps over the pairs finish.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.onedal import neighbours as host
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.backends.onedal.sycl.calling import products
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite
from sklearnex_uxl.operations.neighbours import Tree

_BYTES_PER_PAIR = 96
_DOUBLE = np.finfo(np.float64)


class _Rows(NamedTuple):
    points: Array
    centred: Array
    norms: Array  # squared, of the centred rows

    def error(self, norms: Array) -> Array:
        """A bound for the squared distance of two rows, from the sum of their `norms`."""
        return 4 * (self.points.shape[1] + 8) * (float(_DOUBLE.eps) * norms + float(_DOUBLE.tiny))


def _rows(space: Workspace, X: Array, p: float) -> _Rows:
    if p != 2:
        raise Declined(host.OTHER_METRIC)
    space.require_room(8 * math.prod(X.shape), "DBSCAN")
    points = space.part(X, slice(0, len(X)), space.xp.float64)
    centred = points - space.doubles(shifting.middle(shifting.sample_rows(X)))
    if not space.longest(centred) < math.sqrt(_DOUBLE.max) / 8:
        raise NotFinite
    return _Rows(points, centred, space.squares(centred))


def _near(space: Workspace, rows: _Rows, others: _Rows, radius: float) -> Iterator[Array]:
    """Whether each of `others` lies within `radius` of each of `rows`, a block of those at a time."""
    xp, limit = space.xp, radius * radius
    for span in space.blocks(rows.points.shape[0], _BYTES_PER_PAIR * others.points.shape[0]):
        norms = rows.norms[span, None] + others.norms
        excess = norms - 2 * products(rows.centred[span, :], others.centred) - limit
        near, doubtful = excess <= 0, xp.abs(excess) <= rows.error(norms)
        if xp.any(doubtful):
            left, right = xp.nonzero(doubtful)
            # Column by column, which rounds as stock's kd-tree does.
            squares = xp.zeros_like(left, dtype=xp.float64)
            for column in range(rows.points.shape[1]):
                gaps = xp.take(rows.points[span, column], left) - xp.take(others.points[:, column], right)
                squares += gaps * gaps
            near[doubtful] = squares <= limit
        yield near


@on_device
def weight_within(
    space: Workspace,
    X: Array,
    tree: Tree | None,
    weights: Array | None,
    radius: float,
    p: float,
    enough: float,
) -> Array:
    rows, factors = _rows(space, X, p), space.doubles(np.ones(len(X)) if weights is None else weights)
    blocks = _near(space, rows, rows, radius)
    return np.concatenate([space.get(space.xp.astype(near, factors.dtype) @ factors) for near in blocks])


def _leaders(groups: Array) -> Array:
    """For each row, the first one of its group."""
    _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return firsts[inverse]


def _surely_linked(space: Workspace, cores: _Rows, radius: float) -> Array:
    largest = float(space.xp.max(cores.norms))
    limit = min(radius * radius, 4 * largest + 1) - 2 * cores.error(2 * largest)
    if not limit > 0:
        return np.arange(cores.points.shape[0])
    return _leaders(call(dal.connected_rows, cores.centred, math.sqrt(limit)))


@on_device
def density_clusters(
    space: Workspace, X: Array, tree: Tree | None, core: Array, radius: float, p: float
) -> Array:
    xp, rows = space.xp, _rows(space, X, p)
    if not (count := int(core.sum())):
        return np.full(len(X), -1, np.int64)
    places = space.driver.put(np.flatnonzero(core))
    cores = _Rows(*(xp.take(field, places, axis=0) for field in rows))
    leaders, nobody = _surely_linked(space, cores, radius), space.driver.put(count)
    while True:
        there = space.driver.put(leaders)
        blocks = _near(space, rows, cores, radius)
        lowest = np.concatenate([space.get(xp.min(xp.where(near, there, nobody), axis=1)) for near in blocks])
        if (lowest[core] == leaders).all():
            return np.where(lowest < count, np.searchsorted(np.unique(leaders), lowest), -1)
        links = coo_array((np.ones(count), (leaders, lowest[core])), (count, count))
        leaders = _leaders(connected_components(links, directed=False)[1][leaders])


KERNELS = {
    "weight_within": Kernel(weight_within),
    "density_clusters": Kernel(density_clusters, host.euclidean_only),
}
