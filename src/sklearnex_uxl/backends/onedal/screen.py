"""k-means labels from oneDAL's products with the rows as they lie, and which rounding could change."""

from __future__ import annotations

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call, finite
from sklearnex_uxl.operations.contract import Array, NotFinite
from sklearnex_uxl.operations.kmeans import score_rounding

# With more of the rows to label, reading them all is quicker than copying those.
_MOST_GATHERED = 0.5
_CACHED_VALUES = 2**18
# From so many columns for each centre, a row has a lower bound for each, as in Elkan's method.
_WIDE = 8


class Screen:
    """Centres are relative to `origin`. Bounds on the distances spare the rows that cannot change cluster."""

    def __init__(self, X: Array, origin: Array, *, keeps_bounds: bool = True) -> None:
        self._X, self._origin, self._keeps_bounds = X, origin.astype(np.float64), keeps_bounds
        with np.errstate(over="ignore"):
            self._squares = finite(np.einsum("ij,ij->i", X, X)).astype(np.float64)
        # No less than a row's length, about zero or about the origin.
        self._lengths = np.sqrt(self._squares) + np.linalg.norm(self._origin)
        if origin.any():
            self._squares += self._origin @ self._origin - 2 * np.einsum("ij,j->i", X, origin)
        self._longest = -1.0
        self._centres: Array = None

    def _allow_for(self, longest: float) -> None:
        """Bound the error of a squared distance: ours, or stock's by products or by differences."""
        X, limits = self._X, np.finfo(self._X.dtype)
        reach = np.square(self._lengths + longest)
        if not reach.max() < float(limits.max) / 8:
            raise NotFinite
        floor = (X.shape[1] + 8) * float(limits.tiny)
        self._longest, self._errors = longest, 2 * score_rounding(X.shape[1], X.dtype) * reach + floor

    def _open_rows(self, centres: Array, labels: Array) -> Array:
        before, self._centres, (count, columns) = self._centres, centres, self._X.shape
        if before is None:
            width = len(centres) if columns >= _WIDE * len(centres) else 1
            self._upper, self._lower = np.empty(count), np.empty((width, count))
            return np.arange(count)
        moves = np.linalg.norm(centres - before, axis=1)
        self._upper += moves[labels]
        self._lower -= moves[:, None] if len(self._lower) > 1 else moves.max()
        lower = self._lower.min(axis=0)
        return np.flatnonzero((lower - self._upper) * (np.abs(lower) + self._upper) <= 4 * self._errors)

    def step(self, centres: Array, labels: Array) -> Array:
        """Write the `labels`, and list the rows in doubt."""
        X, exact = self._X, centres.astype(np.float64)
        norms = np.einsum("ij,ij->i", exact, exact)
        if not (longest := np.sqrt(norms.max())) <= self._longest:
            self._allow_for(1.05 * longest)
        open_rows = self._open_rows(exact, labels)
        is_whole, doubtful = len(open_rows) > _MOST_GATHERED * len(X), [open_rows[:0]]
        biases, factors = (norms + 2 * exact @ self._origin).astype(X.dtype), -2 * centres
        step = max(512, _CACHED_VALUES // (len(centres) + X.shape[1] // (16 if is_whole else 2)))
        for first in range(0, len(X) if is_whole else len(open_rows), step):
            rows = slice(first, first + step) if is_whole else open_rows[first : first + step]
            block = X[rows] if is_whole else X.take(rows, axis=0)
            unclear = self._label(rows, call(dal.linear_predict, block, factors, biases), labels)
            doubtful.append(first + unclear if is_whole else open_rows[first + unclear])
        return np.concatenate(doubtful)

    def _label(self, rows: Array, scores: Array, labels: Array) -> Array:
        """Returns the places, among the `rows`, of those in doubt."""
        starts, errors, squares = (
            np.arange(0, scores.size, scores.shape[1]),
            self._errors[rows],
            self._squares[rows],
        )
        labels[rows] = best = scores.argmin(axis=1)
        flat = scores.ravel()
        least, flat[starts + best] = flat[starts + best].astype(np.float64), np.inf
        second = flat[starts + scores.argmin(axis=1)]
        unclear = np.flatnonzero(second - least <= 4 * errors)
        if self._keeps_bounds:
            others = scores.T if len(self._lower) > 1 else second[None]
            lower = np.sqrt(np.maximum(others + (squares - errors), 0))
            lower[:, unclear] = 0  # the caller may give these other labels
            self._upper[rows], self._lower[:, rows] = np.sqrt(np.maximum(least + squares + errors, 0)), lower
        return unclear
