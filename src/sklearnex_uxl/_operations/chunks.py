"""Data that lies in chunks of rows, on any number of machines, and how the chunks' results combine."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeAlias

# Takes one chunk of each of a table's parts, and then the chunk's own arguments, if any.
Work: TypeAlias = Callable[..., Any]

_COLLECTIONS = (("dask.array", "Array"), ("dask.dataframe", "DataFrame"), ("dask.dataframe", "Series"))


def is_collection(value: object) -> bool:
    """Whether it is a Dask array, data frame or series. This imports nothing."""
    return hasattr(type(value), "__dask_graph__") and any(
        isinstance(value, getattr(sys.modules.get(module), name, ())) for module, name in _COLLECTIONS
    )


class UnequalLengths(ValueError):
    """The arguments are the numbers of rows of a table's parts."""


class Table(Protocol):
    """X and whatever else has an entry for each row, cut at the same rows. Work skips empty chunks."""

    @property
    def lengths(self) -> tuple[int, ...] | None:
        """Each chunk's rows. They are known after the first pass, at the latest."""

    def reduce(self, work: Work, each: Mapping[int, tuple[Any, ...]] | None = None) -> Any:
        """One pass: the results `merged`, in an order that depends on the number of chunks alone.

        `each` chooses chunks by number, and gives each its own arguments. Raises `UnequalLengths`.
        """

    def collect(self, work: Work, each: Mapping[int, tuple[Any, ...]] | None = None) -> dict[int, Any]:
        """Like `reduce`, but returns each result by its chunk's number, in order."""


def merged(first: Any, second: Any) -> Any:
    """The result for the rows of both. ``None`` is that for no rows, and numbers and arrays add."""
    if first is None or second is None:
        return second if first is None else first
    if hasattr(first, "merge"):
        return first.merge(second)
    if isinstance(first, tuple):
        return tuple(map(merged, first, second))
    return first | second if isinstance(first, dict | frozenset) else first + second
