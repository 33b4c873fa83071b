"""The singular values and directions of centred data, from its scatter, with the digits of an SVD."""

from __future__ import annotations

import functools
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas

from sklearnex_uxl.estimators.roots import EIGENVALUE_CONDITION, row_space
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import Moments, moments, project

# A share of the largest square below which an SVD in that precision has only rounding too.
_NOISE = {"float32": 1e-14, "float64": 1e-27}


class Spectrum(NamedTuple):
    """The leading squared singular values, or all of them, and their directions."""

    squares: Array
    directions: Array
    # What takes centred X to stock's `fit_transform`, for a solver that does not project on `directions`.
    scorers: Array | None = None


def by_eigenvalues(scatter: Array, wanted: Any) -> Spectrum:
    size = len(scatter)
    values = vectors = np.empty(0)
    count = int(wanted) if isinstance(wanted, Integral) else size
    if 6 * count <= size:
        with suppress(linalg.LinAlgError):
            values, vectors = linalg.eigh(
                scatter, subset_by_index=(size - count, size - 1), check_finite=False
            )
    # Where a subset ends among equal eigenvalues, LAPACK may fail, or silently find too few.
    if len(values) < count:
        values, vectors = linalg.eigh(scatter, driver="evd", check_finite=False)
    return Spectrum(np.maximum(values[::-1], 0), vectors.T[::-1])


def by_root(root: Array, scatter: Array, dtype: Any) -> Spectrum:
    """The root's SVD, which the scatter's eigenvectors give sooner if its values are all large or zero."""
    if space := row_space(root, dtype):
        (squares, directions, _), rank = by_eigenvalues(scatter, None), len(space.rows)
        if squares[rank - 1] > EIGENVALUE_CONDITION[np.dtype(dtype).name] * squares[0]:
            if rank < len(root):
                lengths = np.square(blas.dgemm(1.0, directions[rank:], root.T)).sum(axis=1)
                order = np.argsort(-lengths)
                squares[rank:], directions[rank:] = lengths[order], directions[rank + order]
            return Spectrum(squares, directions)
    _, values, directions = linalg.svd(root, check_finite=False)
    return Spectrum(values**2, directions)


def _moments_along(X: Array, mean: Array, directions: Array) -> Moments:
    blocks = (project(X[rows], mean, directions, None) for rows in row_blocks(len(X), len(directions)))
    return functools.reduce(
        Moments.merge, (moments(block, None, None, centre=True, in_double=True) for block in blocks)
    )


def by_refinement(X: Array, found: Moments) -> Spectrum:
    """The scatter's eigenvectors. X is read again along those whose values are too small to trust."""
    squares, directions, _ = by_eigenvalues(found.scatter, None)
    directions, first = np.ascontiguousarray(directions), 0
    while squares[first] > _NOISE[X.dtype.name] * squares[0]:
        first += int(np.count_nonzero(squares[first:] > EIGENVALUE_CONDITION[X.dtype.name] * squares[first]))
        if first == len(squares):
            break
        rest = by_eigenvalues(_moments_along(X, found.mean, directions[first:]).scatter, None)
        squares[first:] = np.minimum(rest.squares, squares[first - 1])
        directions[first:] = blas.dgemm(1.0, rest.directions, directions[first:])
    return Spectrum(squares, directions)
