"""Labels for the rows that rounding could give to either of two centres, from stock's own routines."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, thread_budget
from sklearnex_uxl.stock import kmeans as stock

_CHUNKS_PER_THREAD = 32
# The distances between more centres than this are too large to keep for every step.
_MOST_CACHED_CENTRES = 128


class Part(NamedTuple):
    """Where X lies in a larger table."""

    start: int
    total: int


def _labels_of(X: Array, origin: Array | None, centres: Array, rows: Array) -> Array:
    picked = np.ascontiguousarray(X.take(rows, axis=0) if X.flags.c_contiguous else X[rows])
    if origin is not None:
        picked -= origin
    threads = min(thread_budget(), 1 + len(rows) // (_CHUNKS_PER_THREAD * stock.CHUNK_ROWS))
    return stock.product_labels(picked, centres, threads)


def settle_by_products(
    X: Array, origin: Array | None, centres: Array, rows: Array, labels: Array, part: Part | None = None
) -> None:
    """Give the rising `rows` the labels of stock's Lloyd step or `predict`.

    Stock multiplies X in chunks, and BLAS may round a row by its place in the chunk and the chunk's length,
    but not by the other rows. So the rows are packed into as few chunks as let each keep its place.
    """
    start, total = part or (0, len(X))
    size, rest = stock.CHUNK_ROWS, total % stock.CHUNK_ROWS
    early = np.searchsorted(rows, total - rest - start)
    if len(late := rows[early:]):
        last = np.arange(total - rest - start, total - start).clip(0, len(X) - 1)
        labels[late] = _labels_of(X, origin, centres, last)[(late + start) % size]
    if not early:
        return
    places = (rows[:early] + start) % size
    order = np.argsort(places.astype(np.uint16), kind="stable")
    rows, places = rows[order], places[order]
    chunks = np.arange(early) - np.searchsorted(places, places)
    packed = np.full((chunks.max() + 1, size), rows[0])  # one of the rows fills the gaps
    packed[chunks, places] = rows
    step = max(_CHUNKS_PER_THREAD * thread_budget(), 2**20 // (size * X.shape[1]))
    blocks = (packed[first : first + step].ravel() for first in range(0, len(packed), step))
    found = np.concatenate([_labels_of(X, origin, centres, block) for block in blocks])
    labels[rows] = found[chunks * size + places]


class ElkanTies:
    """Stock's Elkan step settles a tie by the row's bounds, which depend on all the centres so far.

    They do not depend on other rows. So stock's steps are taken again, for the tied rows alone.
    """

    def __init__(self, X: Array, origin: Array) -> None:
        self._X, self._origin = X, origin
        self._history: list[Array] = []
        self._steps: dict[int, stock.ElkanStep] = {}
        # The rows of the last replay, their bounds, and the steps that those have seen.
        self._rows: Array = np.empty(0, np.intp)
        self._bounds: stock.ElkanBounds | None = None
        self._taken = 0

    def settle(self, centres: Array, rows: Array, labels: Array) -> None:
        """It must be called for every step, with or without rows."""
        self._history.append(centres)
        if len(rows) and len(self._history) > 1 and centres.dtype == np.float32:
            rows = np.concatenate(
                [
                    self._tied(centres, rows[part], labels)
                    for part in row_blocks(len(rows), sum(centres.shape))
                ]
            )
        if not len(rows):
            return
        if self._bounds is None or not np.isin(rows, self._rows).all():
            self._rows, self._taken = rows, 0
            self._bounds = stock.ElkanBounds(self._X[rows] - self._origin, self._step(0))
        for number in range(self._taken, len(self._history)):
            self._bounds.advance(self._step(number))
        self._taken = len(self._history)
        labels[self._rows] = self._bounds.labels

    def _tied(self, centres: Array, rows: Array, labels: Array) -> Array:
        """Label the rows in float64, and return those that differences in float32 could label otherwise."""
        squares = cdist(self._X[rows] - self._origin, centres, "sqeuclidean")
        labels[rows] = squares.argmin(axis=1)
        best, second = np.partition(squares, 1, axis=1)[:, :2].T
        return rows[second - best <= (centres.shape[1] / 4 + 12) * np.finfo(np.float32).eps * second]

    def _step(self, number: int) -> stock.ElkanStep:
        if (step := self._steps.get(number)) is None:
            step = stock.elkan_step(self._history[max(number - 1, 0)], self._history[number])
            if len(step.centres) <= _MOST_CACHED_CENTRES:
                self._steps[number] = step
        return step
