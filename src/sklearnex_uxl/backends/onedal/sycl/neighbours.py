"""Nearest rows: oneDAL proposes spare candidates from centred data, and the generic search settles them."""

from __future__ import annotations

import numpy as np

from onedal_bindings import _sycl as dal
from sklearnex_uxl.backends.generic import neighbours as generic
from sklearnex_uxl.backends.onedal import neighbours as host
from sklearnex_uxl.backends.onedal.calling import call
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, NotFinite
from sklearnex_uxl.operations.neighbours import Metric, Nearest

# Rows that are longer than this, or all shorter than its inverse, are searched in float64.
_LONGEST_SINGLE = 1e15


class _ProposedSearch(generic.Search):
    def __init__(self, space: Workspace, points: Array, k: int, p: float) -> None:
        if not space.fits(dal.SEARCH_SCRATCH_BYTES):
            raise Declined(f"{space.device.name} has too little memory for oneDAL's search")
        super().__init__(space, points, k, p)
        self._wanted = min(k + host.SPARE, points.shape[0])
        self._centred: Array = None

    def _table(self, dtype: Array) -> Array:
        """The centred points, and rows beyond them where oneDAL's last run would be too short."""
        if self._centred is None or self._centred.dtype != dtype:
            xp, table = self._space.xp, self._space.xp.astype(self._offsets(self._points), dtype)
            if 0 < table.shape[0] % dal.SEARCH_RUN < self._wanted:
                table = xp.concat([table, xp.full_like(table[: self._wanted, :], 4 * self._longest)])
            self._centred = table
        return self._centred

    def nearest(self, queries: Array) -> Nearest:
        space, xp, count = self._space, self._space.xp, self._points.shape[0]
        offsets = self._offsets(queries)
        reach = max(self._longest, space.longest(offsets))
        if not reach < _LONGEST_SINGLE**9:
            return super().nearest(queries)
        single = (
            self._points.dtype == queries.dtype == xp.float32
            and 1 / _LONGEST_SINGLE < reach < _LONGEST_SINGLE
        )
        dtype = np.dtype(np.float32 if single else np.float64)
        estimates, proposed = call(
            dal.nearest_neighbours, self._table(space.exact(dtype)), offsets, self._wanted
        )

        owners = xp.arange(proposed.size, device=space.device.handle) // self._wanted
        pairs = owners, xp.clip(xp.reshape(xp.astype(proposed, xp.int64), (-1,)), 0, count - 1)
        found = generic.ranked(space, self._points, queries, pairs, self._k, 2)
        furthest, norms = space.get(xp.max(estimates, axis=1)), space.get(space.squares(offsets))
        proven = found.distances[:, -1] ** 2 < host.lowest_square(furthest, norms, offsets.shape[1], dtype)
        proven = (proven | (self._wanted == count)) & space.get(
            xp.all((proposed >= 0) & (proposed < count), axis=1)
        )
        if (rest := np.flatnonzero(~proven)).size:
            found.distances[rest], found.indices[rest] = super().nearest(
                xp.take(queries, space.driver.put(rest), axis=0)
            )
        return found


def nearest_rows(X: Array, queries: Array, k: int, metric: Metric) -> Nearest:
    host.require_listable(k, metric)
    return generic.nearest_rows(X, queries, k, metric, kind=_ProposedSearch)


@on_device
def require_finite(space: Workspace, X: Array) -> None:
    for rows in space.blocks(len(X), 16 * X.shape[1]):
        if not call(dal.is_finite, space.part(X, rows)):
            raise NotFinite


KERNELS = {
    "nearest_rows": Kernel(nearest_rows, host.euclidean_only),
    "require_finite": generic.KERNELS["require_finite"]._replace(run=require_finite),
}
