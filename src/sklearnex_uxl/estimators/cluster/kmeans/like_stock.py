"""A run that rounds as stock's does, so that ties fall the same way and the centres have the same bits.

Kernels label the rows that no rounding could move, and stock's own routines label the rest. Each cluster is
added up in stock's order.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from sklearnex_uxl.estimators.cluster.kmeans.exact import Clustering, Rows, every_weight, inertia, means_of
from sklearnex_uxl.estimators.cluster.kmeans.step_log import announce_end, announce_step
from sklearnex_uxl.estimators.cluster.kmeans.ties import ElkanTies, settle_by_products
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.kmeans import ClusterSums, ScreeningRun, ordered_sums
from sklearnex_uxl.operations.moments import ColumnMoments
from sklearnex_uxl.stock import kmeans as stock

# With more of the rows in doubt, stock's whole step is quicker. A first step does not count, since
# centres that are rows of a table of dummies tie for most other rows.
_MOST_DOUBT = 1 / 3


class StockFit:
    """What the runs of one fit share. The values that cost stock a pass over X are found only if needed."""

    def __init__(self, model: Any, X: Array, weights: Array | None, columns: ColumnMoments) -> None:
        self.model, self.data = model, Rows(X, weights, X.mean(axis=0))
        self._eps = float(np.finfo(X.dtype).eps)
        self._threads, self._tolerance = stock.threads_and_tolerance(model)
        scatter = float(columns.scatter.sum())
        # Stock's mean is a long sum too, and what it is off by adds to every row's norm.
        drift = len(X) * float(np.square(self.data.origin - columns.mean).sum())
        # No less than the weighted sum of the centred rows' squared norms.
        self.squared_norms = (scatter + drift) * (1 if weights is None else float(weights.max()))
        self._sum_rounding = (len(X) + int(model.n_clusters) + X.shape[1] + 8) * self._eps
        self._tolerance_rounding = 2 * self._sum_rounding + (drift / scatter if scatter else 0)
        self._centred: Array = None
        self._stock_tolerance: Any = None

    def centred(self) -> Array:
        if self._centred is None:
            self._centred = self.data.X - self.data.origin
        return self._centred

    def can_count(self) -> bool:
        """Whether the weight of a cluster still grows by one in the precision of X."""
        return len(self.data.X) * self._eps <= 2 * self._threads

    def descend(self, run: ScreeningRun, start: Array, is_suspect: bool) -> Clustering | None:
        """`None` if the start `is_suspect` of being spoiled, and many rows in doubt bear that out."""
        X, weights, origin = self.data
        elkan = ElkanTies(X, origin) if stock.uses_elkan(self.model) else None
        summing = ordered_sums(X, weights, origin, len(start), stock.thread_ranges(len(X), self._threads))
        before, centres, steps, settled = start, start, 0, False
        is_watched = self.model.verbose or progress.SHOWN.get() is not None  # so each step comes back here
        plain_steps, is_clear = None if elkan or is_watched else getattr(run, "plain_steps", None), True
        least_shift = 1.01 * self._tolerance * (1 + self._tolerance_rounding)
        while True:
            moved = 0
            if plain_steps and is_clear and not settled:
                most = int(self.model.max_iter) - steps - 1
                taken, moved, before, centres = plain_steps(
                    summing, before, centres, most, float(least_shift)
                )
                steps += taken
            is_clear = not len(doubtful := run.screen(centres))
            if is_suspect and len(doubtful) > _MOST_DOUBT * len(X):
                return None
            is_slow = len(doubtful) > _MOST_DOUBT * len(X) + stock.CHUNK_ROWS
            if is_slow and steps and not settled and not self.model.verbose:
                # Stock needs the labels of the step before, or for Elkan's bounds all the steps.
                return self._finish_as_stock(*((start, 0) if elkan else (before, steps - 1)))
            if elkan:
                elkan.settle(centres, doubtful, run.labels)
            elif len(doubtful):
                settle_by_products(X, origin, centres, doubtful, run.labels)
            if settled:
                break
            sums = summing(run.labels)
            before, centres = centres, self._means(sums, centres, run.labels)
            steps += 1
            announce_step(steps, lambda old=before: inertia(self.data, old.astype(np.float64), run.labels))  # type: ignore[misc]
            if not (moved := sums.moved + moved):
                announce_end(steps, moved, before, centres, self._exact_tolerance)
                break
            if settled := steps == self.model.max_iter or self._has_converged(before, centres):
                announce_end(steps, moved, before, centres, self._exact_tolerance)
        return Clustering(
            centres, run.labels, inertia(self.data, centres.astype(np.float64), run.labels), steps
        )

    def _finish_as_stock(self, centres: Array, steps: int) -> Clustering:
        labels, total, centres, more = stock.single_run(
            self.model, self.centred(), every_weight(self.data), centres, steps, self._exact_tolerance()
        )
        return Clustering(centres, labels, total, steps + more)

    def _means(self, sums: ClusterSums, centres: Array, labels: Array) -> Array:
        if not sums.weights.all():
            stock.relocate(
                self.centred(), every_weight(self.data), centres, sums.offsets, sums.weights, labels
            )
        return means_of(sums)

    def _exact_tolerance(self) -> Any:
        if self._stock_tolerance is None:
            self._stock_tolerance = stock.tolerance(self.data.X, self.centred, self.model.tol)
        return self._stock_tolerance

    def _has_converged(self, before: Array, after: Array) -> bool:
        moves = after - before
        shift, factor = float(np.einsum("ij,ij->", moves, moves)), 1 + self._tolerance_rounding
        if shift > self._tolerance * factor or shift <= self._tolerance / factor:
            return shift <= self._tolerance
        return bool(np.square(stock.centre_shifts(before, after)).sum() <= self._exact_tolerance())

    def is_lower(self, found: Clustering, best: Clustering) -> bool:
        """Whether stock would find the first inertia lower."""
        larger, dtype = max(found.inertia, best.inertia), self.data.X.dtype
        rounding = self._sum_rounding * larger + 4 * self._eps * (larger * self.squared_norms) ** 0.5
        if (
            abs(found.inertia - best.inertia) > rounding
            or not found.centres.dtype == best.centres.dtype == dtype
        ):
            return found.inertia < best.inertia
        measure = functools.partial(stock.inertia, self.centred(), every_weight(self.data))
        return measure(found.centres, found.labels, self._threads) < measure(
            best.centres, best.labels, self._threads
        )
