"""The moments of each side of each split of a cross-validation."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput
from sklearnex_uxl.operations.moments import Moments, moments

# Moments are kept for every fold while they take no more than this many values, or half the size of X.
_SMALL_STORE = 2**22


class Fold(NamedTuple):
    training_rows: int
    training: Moments
    test_rows: Array
    test: Moments


def _row_numbers(rows: Any, count: int) -> Array:
    """One side of a split, which may be anything that indexes an array, as numbers from zero."""
    plain = isinstance(rows, np.ndarray) and rows.dtype.kind == "i" and rows.ndim == 1 and rows.size
    if plain and rows.min() >= 0 and rows.max() < count:
        return rows
    try:
        numbers = np.arange(count)[rows]
    except IndexError as error:
        raise BadInput(str(error)) from error
    if numbers.ndim != 1 or not numbers.size:
        raise BadInput("a side of a split is not a list of rows")
    return numbers


class Folds:
    """Iterates, as often as wanted, over the splits. `whole` has the moments of all the rows.

    Where the test sets divide the rows among them, each row is read once, and a training set's moments
    are merged from the other test sets'. Nothing is subtracted, so nothing cancels.
    """

    def __init__(self, X: Array, Y: Array, weights: Array | None, centre: bool, splits: list[Any]) -> None:
        self._data, self._centre = (X, Y, weights), centre
        self._splits = [(_row_numbers(train, len(X)), _row_numbers(test, len(X))) for train, test in splits]
        self._kept: list[Fold] | None = None
        has_room = 3 * len(splits) * X.shape[1] ** 2 <= max(_SMALL_STORE, X.nbytes // 16)
        if has_room and self._is_partition():
            self._merge_test_sets()
            return
        self.whole = self._of(slice(None))
        if has_room:
            self._kept = list(self)

    def __len__(self) -> int:
        return len(self._splits)

    def __iter__(self) -> Iterator[Fold]:
        if self._kept is not None:
            return iter(self._kept)
        return (
            Fold(len(train), self._of_rows(train), test, self._of_rows(test)) for train, test in self._splits
        )

    def _is_partition(self) -> bool:
        count = len(self._data[0])

        def covered_once(*sides: Array) -> bool:
            if sum(map(len, sides)) != count:
                return False
            seen = np.zeros(count, bool)
            for side in sides:
                seen[side] = True
            return bool(seen.all())

        tests = (test for _, test in self._splits)
        return covered_once(*tests) and all(covered_once(*split) for split in self._splits)

    def _merge_test_sets(self) -> None:
        tests = [self._of_rows(test) for _, test in self._splits]
        nothing = Moments(0.0, tests[0].mean, tests[0].scatter)
        later = list(itertools.accumulate(reversed(tests[1:]), Moments.merge, initial=nothing))
        self._kept, self.whole = [], nothing
        for (train, rows), test in zip(self._splits, tests, strict=True):
            self._kept.append(Fold(len(train), self.whole.merge(later.pop()), rows, test))
            self.whole = self.whole.merge(test)

    def _of(self, rows: Any) -> Moments:
        X, Y, weights = (None if part is None else part[rows] for part in self._data)
        return moments(X, Y, weights, centre=self._centre, in_double=True)

    def _of_rows(self, rows: Array) -> Moments:
        if rows[-1] - rows[0] == len(rows) - 1 and (rows[1:] > rows[:-1]).all():
            found = self._of(slice(rows[0], rows[-1] + 1))
        else:
            # Blocks are tall enough that merging them costs little beside their products.
            blocks = row_blocks(len(rows), min(self._data[0].shape[1], 256))
            found = functools.reduce(Moments.merge, (self._of(rows[block]) for block in blocks))
        if not found.weight:
            raise BadInput("a side of a split has no weight")
        return found
