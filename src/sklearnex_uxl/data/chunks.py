"""The stand-in for data that lies in chunks of rows, on any number of machines. It does not import Dask."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sklearnex_uxl.operations.contract import DECLARATIONS, Array
from sklearnex_uxl.operations.stand_in import NeedsHost, StandIn
from sklearnex_uxl.thread_variable import ThreadVariable

# By a chunk's number: the arguments that are its own.
Each: TypeAlias = Mapping[int, tuple[Any, ...]]

_COLLECTIONS = (("dask.array", "Array"), ("dask.dataframe", "DataFrame"), ("dask.dataframe", "Series"))
MOST_FETCHED_VALUES = 2**24
# True inside a meta-estimator that needs its members' predictions in memory.
COMPUTES_PREDICTIONS = ThreadVariable(False)


def is_collection(value: object) -> bool:
    """Whether it is a Dask array, data frame or series."""
    return hasattr(type(value), "__dask_graph__") and any(
        isinstance(value, getattr(sys.modules.get(module), name, ())) for module, name in _COLLECTIONS
    )


class Part(NamedTuple):
    """A chunk of one of the call's arguments."""

    place: int


class Step:
    """A function of a chunk. Its arguments are parts, other steps, and values that every chunk shares."""

    def __init__(self, function: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.function, self.args = function, args

    def places(self) -> set[int]:
        inner = (each.places() for each in self.args if isinstance(each, Step))
        return {each.place for each in self.args if isinstance(each, Part)}.union(*inner)

    def evaluate(self, known: dict[Any, Any], *own: Any) -> Any:
        """`known` holds the chunk's parts, and gains the results of the steps."""
        for each in self.args:
            if isinstance(each, Step) and each not in known:
                known[each] = each.evaluate(known)
        return self.function(*(known[at] if isinstance(at, Part | Step) else at for at in self.args), *own)


class _UncountedShape(Sequence[int]):
    """Only asking for the number of rows costs a pass."""

    def __init__(self, array: ChunkedArray) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.form.ndim

    def __getitem__(self, key: Any) -> Any:
        axes = range(len(self))[key]
        if isinstance(key, slice):
            return tuple(map(self.__getitem__, axes))
        return self._array.form.shape[axes] if axes else len(self._array)


def _take(X: Array, places: Array) -> Array:
    return X[places]


class ChunkedArray(StandIn):
    """An entry for each row of a collection, which is computed where its chunk lies, in each pass anew."""

    def __init__(self, source: Any, step: Part | Step, form: Callable[[], Any]) -> None:
        self.source, self.step, self._form = source, step, functools.cache(form)

    @property
    def form(self) -> Any:
        return self._form()

    @property
    def dtype(self) -> Any:
        return self.form.dtype

    @property
    def lengths(self) -> tuple[int, ...] | None:
        """Each chunk's rows. They are known after the first pass, at the latest."""
        return self.source.lengths

    @property
    def shape(self) -> Any:
        return _UncountedShape(self) if self.lengths is None else (len(self), *self.form.shape[1:])

    def __len__(self) -> int:
        return int(sum(self.source.count()))

    def starts(self) -> dict[int, int]:
        """The place of each chunk's first row."""
        return dict(enumerate(accumulate(map(int, self.source.count()[:-1]), initial=0)))

    def apply(self, function: Callable[..., Any], *args: Any) -> Step:
        return Step(function, tuple(each.step if is_chunked(each) else each for each in (self, *args)))

    def map(self, function: Callable[..., Any], *args: Any, form: Any = None) -> ChunkedArray:
        """``function(chunk, *args)`` for each chunk. Without its `form`, a row of zeros tells that."""

        def row(each: Any) -> Any:
            return np.zeros((1, *each.form.shape[1:]), each.dtype) if is_chunked(each) else each

        def found() -> Any:
            return function(*map(row, (self, *args)))[:0] if form is None else form

        return ChunkedArray(self.source, self.apply(function, *args), found)

    def reduce(self, function: Callable[..., Any], *args: Any, each: Each | None = None) -> Any:
        """One pass: ``function(chunk, *args, *own)``, merged. `each` chooses chunks, and has their own."""
        return self.source.reduce(self.apply(function, *args), each)

    def collect(self, function: Callable[..., Any], *args: Any, each: Each | None = None) -> dict[int, Any]:
        """Like `reduce`, but returns the result of each chunk that has rows, by its number."""
        return self.source.collect(self.apply(function, *args), each)

    def distribute(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run an operation whose first argument this is, as its declaration allows."""
        declared = DECLARATIONS[operation]
        if declared.over_chunks is None:
            raise NeedsHost("a step of this call needs all the rows at once")
        rest = [
            self.source.part(each) if place in declared.per_row and isinstance(each, np.ndarray) else each
            for place, each in enumerate(args[1:], 1)
        ]
        way = self.reduce if declared.over_chunks == "reduce" else self.map
        return way(functools.partial(declared.function, **kwargs), *rest)

    def astype(self, dtype: Any, copy: bool = True) -> ChunkedArray:
        return self if self.dtype == dtype else self.map(np.asarray, dtype)

    def sum(self, axis: Any = None, **options: Any) -> Any:
        if axis not in (None, 0):
            raise NeedsHost
        return self.reduce(functools.partial(np.sum, **options), axis)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        by_row = all(is_chunked(each) or np.ndim(each) < self.ndim for each in inputs[1:])
        if method != "__call__" or ufunc.signature or options or inputs[0] is not self or not by_row:
            raise NeedsHost
        return self.map(ufunc, *inputs[1:])

    def __getitem__(self, key: Any) -> Array:
        """A few rows, by their numbers, from the chunks that hold them."""
        is_list = isinstance(key, np.ndarray) and key.ndim == 1 and key.dtype.kind in "iu"
        if not is_list or len(key) * np.prod(self.shape[1:]) > MOST_FETCHED_VALUES:
            raise NeedsHost
        starts, rows = self.starts(), np.empty((len(key), *self.shape[1:]), self.dtype)
        chunks = np.searchsorted(list(starts.values()), key := key % len(self), side="right") - 1
        each = {index: (key[chunks == index] - starts[index],) for index in set(chunks.tolist())}
        for index, found in self.collect(_take, each=each).items():
            rows[chunks == index] = found
        return rows


def is_chunked(value: object) -> bool:
    return type(value) is ChunkedArray


def reduce_rows(function: Callable[..., Any], X: Array, *args: Any) -> Any:
    """``function(X, *args)``, whose results for parts of the rows can be `merged`, wherever X lies."""
    return X.reduce(function, *args) if is_chunked(X) else function(X, *args)


def map_rows(function: Callable[..., Any], X: Array, *args: Any) -> Any:
    """``function(X, *args)``, which answers for each row alone, wherever X lies."""
    return X.map(function, *args) if is_chunked(X) else function(X, *args)
