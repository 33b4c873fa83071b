"""The arguments of one call on a collection, and the passes over their chunks."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, check_consistent_length

from sklearnex_uxl.data.chunks import ChunkedArray, Each, Part, Step, is_collection
from sklearnex_uxl.data.dask.blocks import cut, joined, sample
from sklearnex_uxl.data.dask.table import Table, UnequalLengths
from sklearnex_uxl.operations.contract import Declined


def on_chunk(step: Step, checks: list[Step], places: list[int], *given: Any) -> tuple[Any, ...]:
    """The results of the step and of the checks. `given` has the parts at `places`, then the step's own."""
    known: dict[Any, Any] = dict(zip(map(Part, places), given, strict=False))
    found = [check.evaluate(known) for check in checks]
    return step.evaluate(known, *given[len(places) :]), *found


def _first_rows(*given: Any) -> list[Any]:
    return [cut(0, given[-1], part) for part in given[:-1]]


class Source:
    """`operate` runs a function on a worker, and gives its result and the backends that it used."""

    def __init__(self, estimator: Any, X: Any, operate: Callable[..., Any]) -> None:
        self.estimator, self.operate = estimator, operate
        self.backends: frozenset[str] = frozenset()
        self.on_counted: Callable[[], object] | None = None
        self._values, self._names = [X], ["X"]
        self._checks: list[tuple[Step, Callable[[Any], None] | None]] = []
        # Only the parts that a pass has needed are read.
        self._places, self._table = [0], Table([X])

    def array(self, place: int) -> ChunkedArray:
        return ChunkedArray(self, Part(place), lambda: cut(0, 0, sample(self._values[place])))

    def part(self, value: Any, name: str = "") -> ChunkedArray:
        """A value with an entry for each row of X, in a collection or in memory."""
        if issparse(value):
            raise Declined(f"sparse {name} is not supported")
        self._values.append(value if is_collection(value) or hasattr(value, "iloc") else np.asarray(value))
        self._names.append(name)
        return self.array(len(self._values) - 1)

    def once(self, check: Step, then: Callable[[Any], None] | None = None) -> None:
        """Add a step to the next pass over all the chunks. Its merged result goes to `then`."""
        self._checks.append((check, then))

    @property
    def lengths(self) -> tuple[int, ...] | None:
        return self._table.lengths

    def count(self) -> tuple[int, ...]:
        """The lengths, in a pass of their own if they are not known."""
        if self.lengths is None:
            self._table.count()
            self._tell_counted()
        return self.lengths or ()

    def _tell_counted(self) -> None:
        tell, self.on_counted = self.on_counted, None
        if not sum(self.lengths or ()):
            check_array(self.array(0).form, estimator=self.estimator)  # which raises
        if tell is not None:
            tell()

    def _pass(self, way: Callable[..., Any], step: Step, checks: list[Step], each: Each | None) -> Any:
        places = sorted(step.places().union(self._places, *(check.places() for check in checks)))
        if places != self._places:
            self._places, self._table = places, Table([self._values[at] for at in places], self.lengths)
        try:
            found = way(self._table, functools.partial(self.operate, on_chunk, step, checks, places), each)
        except UnequalLengths as error:
            rows = dict(zip((self._names[at] for at in places), error.args, strict=True))
        else:
            self._tell_counted()
            return found
        weights = rows.pop("sample_weight", None)
        check_consistent_length(*(np.broadcast_to(0, count) for count in rows.values()))
        raise ValueError(f"sample_weight.shape == {(weights,)}, expected {(rows['X'],)}!")

    def reduce(self, step: Step, each: Each | None) -> Any:
        checks, self._checks = (self._checks, []) if each is None else ([], self._checks)
        (result, *found), used = self._pass(Table.reduce, step, [check for check, _ in checks], each)
        self.backends |= used
        for (_, then), value in zip(checks, found, strict=True):
            if then is not None:
                then(value)
        return result

    def collect(self, step: Step, each: Each | None) -> dict[int, Any]:
        found = self._pass(Table.collect, step, [], each)
        self.backends = self.backends.union(*(used for _, used in found.values()))
        return {index: result for index, ((result,), _) in found.items()}

    def head(self, rows: int, *parts: ChunkedArray) -> list[Any]:
        """The first rows of the parts, as they were given."""
        each = {index: (rows - start,) for index, start in parts[0].starts().items() if start < rows}
        pieces = parts[0].collect(_first_rows, *parts[1:], each=each).values()
        return [joined(*own) for own in zip(*pieces, strict=True)]
