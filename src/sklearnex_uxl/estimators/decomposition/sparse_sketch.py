"""A sparse matrix's randomized SVD. From stock's random numbers it reaches stock's subspace.

The matrix is met only through products with X'X, or XX' if that is smaller, so no long matrix is factorised.
"""

from __future__ import annotations

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.roots import cholesky
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.moments import moments, project
from sklearnex_uxl.operations.sparse_products import sparse_gram_product, sparse_product

# Products with X'X keep about seven digits while the sketch's squared singular values span no more.
_WIDEST_SPAN = 1e9
_NULL = 1e-14  # of the largest of them, below which one is the rounding of zero


def _squares(matrix: Array) -> Array:
    return moments(matrix, None, None, centre=False, in_double=True).scatter


def _orthonormal(matrix: Array) -> Array:
    """A basis of the columns' span: by a Cholesky factor, or where that would lose the span, by QR."""
    squares = _squares(matrix)
    norms = np.sqrt(squares.diagonal())
    triangle, condition = cholesky(squares / norms / norms[:, None]) if norms.all() else (squares, 0.0)
    if condition < 1e-12:
        return linalg.qr(matrix, mode="economic", check_finite=False)[0]
    return project(matrix, None, lapack.dtrtri(triangle)[0].T / norms, None)


def _whitener(basis: Array, image: Array, fewest: int) -> Array:
    """W such that ``M @ basis @ W`` is an orthonormal basis, given the `image` ``M.T @ M @ basis``."""
    with np.errstate(all="ignore"), inputs.validating():  # NaN in X shows here first
        values, vectors = linalg.eigh(basis.T @ image, driver="evd")
    kept = values > _NULL * values[-1]
    if np.count_nonzero(kept) < fewest or not values[kept][0] > values[-1] / _WIDEST_SPAN:
        raise Declined("X has a lower rank than n_components, or singular values too far apart")
    return vectors[:, kept] / np.sqrt(values[kept])


class Sketch:
    """`values` are the singular values. The vectors of either side are worked out when asked for."""

    def __init__(self, X: Array, count: int, extra: int, steps: int, source: np.random.RandomState) -> None:
        self._is_wide = X.shape[0] < X.shape[1]
        self._M = M = X.T if self._is_wide else X
        image = source.normal(size=(M.shape[1], count + extra))
        for step in range(steps + 1):
            self._basis = _orthonormal(image)
            image = sparse_gram_product(M, self._basis)
            if step in (0, steps):
                self._whitener = _whitener(self._basis, image, count)
        # M is close to Q Q'M for Q = M @ basis @ whitener, and the transpose of Q'M is image @ whitener.
        self._image = project(image, None, self._whitener.T, None)
        squares, vectors = linalg.eigh(_squares(self._image), driver="evd", check_finite=False)
        self.values, self._vectors = np.sqrt(squares[::-1][:count]), vectors[:, ::-1][:, :count]
        self.least_gap = np.diff(squares[-count - 1 :]).min(initial=np.inf) / squares[-1]

    def vectors(self, axis: int) -> Array:
        """In columns, with a row for each row of X if `axis` is 0, and else for each column."""
        if axis == self._is_wide:
            return sparse_product(
                self._M, project(self._basis, None, (self._whitener @ self._vectors).T, None)
            )
        return project(self._image, None, (self._vectors / self.values).T, None)
