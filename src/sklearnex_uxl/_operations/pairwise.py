"""Comparing each row of one matrix with each row of another."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from sklearnex_uxl._operations.contract import Array, operation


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

    Traits: ``base``, and ``others``, the rows of Y.
    """


@operation
def closest_rows(X: Array, Y: Array, measure: Measure) -> tuple[Array, Array]:
    """For each row of X, the first row of Y at the least distance, and that distance.

    The measure is never NaN, and keeps its precision. Raises `NotFinite`.

    Traits: ``base``, and ``others``, the rows of Y.
    """
