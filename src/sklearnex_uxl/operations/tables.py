"""Work on the columns of a table, before a model sees them."""

from __future__ import annotations

from typing import Any, NamedTuple

from sklearnex_uxl.operations.contract import Array, operation, operation_on_any_dtype


class Coded(NamedTuple):
    """A column, as ``distinct[codes]``. The values are in the order of their first rows.

    Equal values that are stored differently, such as the two zeros, may each have a place.
    """

    distinct: Any
    codes: Array


@operation_on_any_dtype
def factorize(column: Any) -> Coded:
    """For a NumPy vector, a pandas extension array or a polars Series of text. `distinct` is of its type."""


@operation
def monomials(X: Array, runs: Array, *, bias: bool) -> Array:
    """A row-major matrix: ones if it has a `bias`, then X, then the products that `runs` lists.

    A run is a column of X, and the start and end of the earlier columns of the result that it multiplies.
    """


@operation
def count_within(values: Array, radii: Array) -> Array:
    """For each of some sorted float64 values, how many of them, itself included, lie within its radius."""


@operation
def impute_nearest(X: Array, donors: Array, k: int, rounding: float, *, by_distance: bool) -> Array:
    """A float64 copy of X, in which each NaN is the mean of the k nearest donors that have that column.

    Distances are over the columns that both rows have. `rounding` bounds the error of another method's
    squared distance, for each unit of the rows' squared norms. A cell stays NaN where that could change it,
    or where there are fewer than k donors.
    """
