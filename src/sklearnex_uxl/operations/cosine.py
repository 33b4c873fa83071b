"""The cosine distance as a Euclidean one: between rows of unit length it is half the squared distance."""

from __future__ import annotations

import math

import numpy as np

from sklearnex_uxl.operations.contract import Array, NotFinite


def _lengths(X: Array) -> Array:
    """Each row's length, or infinity for a row that scikit-learn finds too short to have a direction."""
    with np.errstate(over="ignore"):
        lengths = np.sqrt(np.einsum("ij,ij->i", X, X, dtype=np.float64))
    if not lengths.max() < math.sqrt(np.finfo(X.dtype).max):
        raise NotFinite
    return np.where(lengths < 10 * np.finfo(X.dtype).eps, np.inf, lengths)


def has_zero_rows(X: Array) -> bool:
    return bool(np.isinf(_lengths(X)).any())


def unit_rows(*matrices: Array) -> list[Array]:
    """Float64 rows of unit length. Each matrix's zero rows point along an axis of their own."""
    lengths = [_lengths(X) for X in matrices]
    if not any(np.isinf(each).any() for each in lengths):
        return [np.divide(X, each[:, None], order="C") for X, each in zip(matrices, lengths, strict=True)]
    columns = matrices[0].shape[1]
    placed = [np.zeros((len(X), columns + len(matrices))) for X in matrices]
    for axis, (X, each, out) in enumerate(zip(matrices, lengths, placed, strict=True), columns):
        np.divide(X, each[:, None], out=out[:, :columns])
        out[:, axis] = np.isinf(each)
    return placed


def chord(cosine_distance: float) -> float:
    """The Euclidean radius that takes in a cosine distance, despite the rounding of unit rows."""
    return math.sqrt(2 * cosine_distance + 16 * math.ulp(1.0))


def cosine_distances(chords: Array) -> Array:
    return np.minimum(chords * chords / 2, 2)
