"""k-means on oneDAL's assignment kernel, which sees rows and centres about an origin among them."""

from __future__ import annotations

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends import shifting
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.backends.onedal.sycl.calling import summing_blocks
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.kmeans import ClusterSums


def _bytes_per_row(centres: Array) -> int:
    return 24 * sum(centres.shape)


class AssigningLloydRun:
    def __init__(self, X: Array, weights: Array | None, origin: Array) -> None:
        self._X, self._weights, self._origin = X, weights, origin
        self._labels: Array = None

    @property
    def labels(self) -> Array:
        return on_device(lambda space: space.get(self._labels))()

    def step(self, centres: Array) -> ClusterSums:
        return on_device(self._step)(centres)

    def _step(self, space: Workspace, centres: Array) -> ClusterSums:
        xp, X, working = space.xp, self._X, space.exact(self._X.dtype)
        origin, points = (space.driver.put(each, working) for each in (self._origin, centres))
        space.longest(points)
        clusters = space.driver.put(np.arange(len(centres), dtype=np.int32))
        sums, weights, found = np.zeros(centres.shape), np.zeros(len(centres)), []
        for rows in summing_blocks(space, len(X), _bytes_per_row(centres), working):
            offsets = space.part(X, rows, working) - origin
            found.append(call(dal.kmeans_assign, offsets, points))
            members = xp.astype(found[-1][:, None] == clusters, working)
            if self._weights is not None:
                members *= space.part(self._weights, rows, working)[:, None]
            sums += space.get(space.over_rows(members, offsets))
            weights += space.get(xp.sum(members, axis=0, dtype=space.wide))
        labels = xp.concat(found)
        moved = len(X) if self._labels is None else int(xp.sum(labels != self._labels))
        self._labels = labels
        return ClusterSums(sums, weights, moved)


@on_device
def nearest_centres(space: Workspace, X: Array, centres: Array) -> Array:
    working, middle = space.exact(X.dtype), shifting.middle(centres).astype(X.dtype)
    origin, points = (space.driver.put(each, working) for each in (middle, centres - middle))
    space.longest(points)

    def labelled(rows: slice) -> Array:
        space.longest(offsets := space.part(X, rows, working) - origin)
        return call(dal.kmeans_assign, offsets, points)

    return space.gather(X, map(labelled, space.blocks(len(X), _bytes_per_row(centres))), np.int32)


def screen_centres(X: Array, centres: Array) -> tuple[Array, Array]:
    return nearest_centres(X, centres.astype(np.float64)), np.empty(0, np.intp)


KERNELS = {
    "lloyd": Kernel(AssigningLloydRun),
    "screen_centres": Kernel(screen_centres),
    "nearest_centres": Kernel(nearest_centres),
}
