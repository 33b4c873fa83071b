"""Components of no variance, as each category's dummies leave one, and what whitening makes of them."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import lapack

from sklearnex_uxl.estimators.inputs import prefer_stock
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.moments import project

_NULL = 100 * np.finfo(float).eps  # of the largest singular value, up to which one is the rounding of zero
_FILLING_SEED = 0x9E3779B9  # not one that may have made the data


def _magnitudes(directions: Array, squares: Array) -> Array:
    """For each direction, the size of the terms that its scores add up, given each column's `squares`."""
    return np.einsum("ij,j->i", np.abs(directions), np.sqrt(squares))


def with_rounding(variances: Array, directions: Array, spreads: Array, mean: Array, dtype: Any) -> Array:
    """`variances`, the last ones no less than the rounding of their scores. `spreads` are the columns'.

    Stock's SVD leaves them there. Any lower, and whitening would blow that rounding up.
    """
    eps, squares = float(np.finfo(dtype).eps), spreads + np.square(mean) * (spreads > 0)
    if variances[-1] > eps**2 * squares.sum():
        return variances
    floors = np.square(eps * _magnitudes(directions, squares))
    above = np.flatnonzero(variances > np.maximum(floors, _NULL**2 * variances[0]))
    if not len(above) or (count := above[-1] + 1) == len(variances):
        return variances
    # No two may be equal, since the precision matrix divides by their differences.
    steps = np.linspace(1, 0.5, len(variances) - count + 1)[1:]
    least = min(2 * floors[count:].max(), variances[count - 1]) * steps
    return np.concatenate([variances[:count], np.maximum(variances[count:], least)])


def _orthonormalise(scores: Array, chosen: Array) -> None:
    """Make the `chosen` columns white, and uncorrelated with the others, which are white already."""
    products = np.divide(scores.T @ scores[:, chosen], len(scores) - 1, dtype=float)
    shared = products[~chosen]
    factor, failed = lapack.dpotrf(products[chosen] - np.einsum("ij,ik->jk", shared, shared))
    if failed:
        raise Declined("a whitened component has almost no variance")
    products[~chosen], products[chosen] = -shared, np.eye(len(factor))
    directions = lapack.dtrtrs(factor, products.T, trans=True)[0]
    scores[:, chosen] = project(scores, None, directions.astype(scores.dtype), None)


def restore_unit_scores(scores: Array, model: Any, spreads: Array) -> None:
    """Give whitened `scores` unit variance and no correlation where a projection's rounding spoils that.

    Stock takes them from an SVD, which does so even for a component that has no variance. Its scores are
    then noise, and so are these. `spreads` are the variances of the columns of X.
    """
    deviations, eps = np.sqrt(model.explained_variance_, dtype=float), float(np.finfo(scores.dtype).eps)
    if deviations[-1] > max(eps, (eps * spreads.sum()) ** 0.5):
        return
    least = max(eps, np.finfo(float).eps ** 0.5 * deviations[0])
    faint = deviations <= np.maximum(eps**0.5 * _magnitudes(model.components_, spreads), least)
    if not isinstance(scores, np.ndarray):
        if faint.any():
            prefer_stock(scores, "a whitened component has almost no variance")
        return
    # A constant column's scores are zeros, whatever rounding its variance was raised to.
    empty = (np.einsum("ij,ij->j", scores, scores) < len(scores) / 4) & (deviations > eps)
    if not (faint := faint | empty).any():
        return
    squares = spreads + np.square(model.mean_, dtype=float) * (spreads > 0)
    rounding = max(2 * eps * _magnitudes(model.components_[faint], squares).max(), _NULL * deviations[0])
    null = empty | (faint & (deviations <= rounding))
    scores[:, null] = np.random.default_rng(_FILLING_SEED).uniform(-1, 1, (len(scores), null.sum()))
    _orthonormalise(scores, faint)
