"""Comparing each row of one matrix with each row of another."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, Protocol

from sklearnex_uxl.operations.contract import Array, operation


class Measure(NamedTuple):
    """``finish(scale * base(x, y) + shift)``.

    | Base | Value | Precision |
    |---|---|---|
    | product | ``x @ y`` | the input's |
    | cosine | of the angle; a norm under ten times the dtype's epsilon counts as one | the input's |
    | correlation | the cosine of the rows less their means, and NaN where nothing is left | float64 |
    | expansion | the squared distance, which may come from norms and a product | float64 |
    | squares, manhattan, chebyshev | from the differences | float64 |

    The finish ``clip`` is to [0, 2], and ``power`` is to the whole number `degree`.
    """

    base: Literal["product", "cosine", "correlation", "expansion", "squares", "manhattan", "chebyshev"]
    finish: Literal["none", "root", "clip", "exp", "tanh", "power"] = "none"
    scale: float = 1.0
    shift: float = 0.0
    degree: int = 1


@operation
def pair_matrix(X: Array, Y: Array, measure: Measure, dtype: Any) -> Array:
    """The measure between each row of X and each row of Y, which share a dtype and may be one array.

    `dtype` is theirs, or float64 for a base of that precision. Raises `NotFinite`.

    Traits: ``measure``, and ``others``, the rows of Y.
    """


@operation
def closest_rows(X: Array, Y: Array, measure: Measure) -> tuple[Array, Array, Array]:
    """For each row of X, the first row of Y at the least distance, that distance, and the next.

    The next is the least among the other rows of Y, or infinity.
    The measure is never NaN, and keeps its precision. Raises `NotFinite`.

    Traits: ``measure``, and ``others``, the rows of Y.
    """


class SparsePairs(Protocol):
    """Compares CSR rows, from any thread, with the rows that it was made for.

    `norms` are the rows' squared ones, for the base ``expansion``. `own` names, for each row, one of the
    others that is the same row, and so at a distance of zero. Products are added in the order of a row's
    entries, and none is fused.
    """

    def matrix(self, X: Array, norms: Array | None, own: Array | None, dtype: Any, threads: int) -> Array:
        """Raises `NotFinite` if a power overflows."""

    def nearest(
        self, X: Array, norms: Array | None, own: Array | None, dtype: Any, k: int
    ) -> tuple[Array, Array]:
        """The k least values of each row of `matrix`, rising, and their places. Among equals any may win."""


@operation
def sparse_pairs(Y: Array, norms: Array | None, measure: Measure, queries: int) -> SparsePairs:
    """Prepare finite sparse Y for about so many rows of its dtype.

    The base is ``product``, ``expansion`` or ``manhattan``. For the last, rows have rising columns.
    """
