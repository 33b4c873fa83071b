"""Ridge and the elastic net on sparse X. Both take stock's steps, so they stop about where it does."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklearnex_uxl.data.spec import spec_of
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, Task
from sklearnex_uxl.operations.descent import Descent, sparse_descent
from sklearnex_uxl.operations.moments import Moments
from sklearnex_uxl.operations.sparse_linear import sparse_moments
from sklearnex_uxl.operations.sparse_products import sparse_gram_product, sparse_product
from sklearnex_uxl.stock import elastic_net as stock
from sklearnex_uxl.stock import trees as stock_trees
from sklearnex_uxl.stock.frames import warn

# Within these, the scatter takes less time than the solver's passes over X, and no more memory than X.
_MOST_COLUMNS, _MOST_ENTRIES_PER_ROW, _FREE_CELLS = 1_500, 100, 1 << 16
# The conjugate gradients hold this many values of each of their vectors at once, or else one target's.
_VALUES_AT_ONCE = 1 << 21
# Both products are taken in one pass, with the means' part apart, while it is within this of alpha.
_MOST_EXPANDED = 1e7
_STRIP = 8  # targets that share a pass over X


def _is_narrow(X: Any, targets: int) -> bool:
    (rows, columns), size = X.shape, X.shape[1] + targets
    fits = size <= _MOST_COLUMNS and size**2 <= X.nnz + _FREE_CELLS
    return fits and columns <= rows and X.nnz + targets * rows <= _MOST_ENTRIES_PER_ROW * rows


def sparse_task(X: Any, targets: int, when_wide: str, **traits: Any) -> Task:
    return spec_of(X).task(
        "sparse_moments" if _is_narrow(X, targets) else when_wide, targets=targets, **traits
    )


def _means(X: Any, Y: Array, weights: Array, *, centre: bool) -> Moments:
    """They have no scatter. BLAS is avoided here and below, since its threads would spin beside ours."""
    sums = np.append(sparse_product(X.T, weights[:, None]), np.einsum("i,ij->j", weights, Y))
    if not np.isfinite(sums).all():
        raise NotFinite
    return Moments(weights.sum(), sums / weights.sum() * centre, None)


def _column_dots(first: Array, second: Array) -> Array:
    return np.einsum("ij,ij->j", first, second)


def _conjugate_gradients(
    product: Callable[[Array], Array], right: Array, alphas: Array, tol: float, most_steps: int | None
) -> Array:
    """Solves ``product(x) + alpha x = right`` for all columns abreast. Each stops at its own step."""
    solutions, open_columns = np.zeros_like(right), np.arange(right.shape[1])
    found, residuals, directions = solutions.copy(), right.copy(), right.copy()
    squares = _column_dots(right, right)
    enough = tol**2 * squares
    for _ in range(most_steps or 10 * len(right)):
        if not np.isfinite(squares).all():
            raise NotFinite
        if not (goes_on := (squares >= enough) & (squares > 0)).all():
            solutions[:, open_columns] = found
            found, residuals, directions = (
                each.compress(goes_on, 1) for each in (found, residuals, directions)
            )
            squares, enough, alphas, open_columns = (
                each[goes_on] for each in (squares, enough, alphas, open_columns)
            )
            if not len(open_columns):
                break
        images = product(directions)
        images += alphas * directions
        steps = squares / _column_dots(directions, images)
        found += steps * directions
        residuals -= np.multiply(images, steps, out=images)
        squares, before = _column_dots(residuals, residuals), squares
        directions *= squares / before
        directions += residuals
    solutions[:, open_columns] = found
    return solutions


class _Centred:
    """Products with X as if it were centred, and its rows then weighted."""

    def __init__(self, X: Any, found: Moments, roots: Array | None, least_alpha: float) -> None:
        self._X, self._transposed, self._roots = X, X.T, roots
        self._means, self._weight = found.mean[: X.shape[1]], found.weight
        self._square = np.einsum("i,i", self._means, self._means)
        self._may_expand = self._square * self._weight < _MOST_EXPANDED * least_alpha
        self._along_means: Array = None

    def weighted(self, values: Array) -> Array:
        return values if self._roots is None else values * self._roots

    def times(self, B: Array) -> Array:
        return self.weighted(sparse_product(self._X, B) - np.einsum("i,ij->j", self._means, B))

    def transpose_times(self, B: Array) -> Array:
        out = sparse_product(self._transposed, B := self.weighted(B))
        out -= self._means[:, None] * np.einsum("ij->j", B)
        return out

    def gram_times(self, B: Array) -> Array:
        if B.shape[1] == 1 or not self._may_expand or self._roots is not None:
            return self.transpose_times(self.times(B))
        out = sparse_gram_product(self._X, B)
        out -= self._means[:, None] * (self._weight * np.einsum("i,ij->j", self._means, B))
        return out

    def kernel_times(self, B: Array) -> Array:
        if B.shape[1] == 1 or not self._may_expand:
            return self.times(self.transpose_times(B))
        if self._along_means is None:
            self._along_means = sparse_product(self._X, self._means[:, None])
        out = sparse_gram_product(self._transposed, B := self.weighted(B))
        out -= (self._along_means - self._square) * np.einsum("ij->j", B) + _column_dots(self._along_means, B)
        return self.weighted(out)


def _wide_ridge(model: Any, X: Any, Y: Array, weights: Array | None, alphas: Array) -> tuple[Array, Moments]:
    (rows, columns), roots = X.shape, None if weights is None else np.sqrt(weights, dtype=np.float64)[:, None]
    found = _means(
        X, Y, np.ones(rows) if roots is None else roots[:, 0] ** 2, centre=bool(model.fit_intercept)
    )
    centred, coefficients = _Centred(X, found, roots, alphas.min()), np.empty((len(alphas), columns))
    step = _STRIP * max(1, _VALUES_AT_ONCE // (_STRIP * max(X.shape)))
    for first in range(0, len(alphas), step):
        own = slice(first, first + step)
        targets = centred.weighted(Y[:, own] - found.mean[columns:][own])
        if columns > rows:  # stock then solves the dual problem, and ignores max_iter
            duals = _conjugate_gradients(centred.kernel_times, targets, alphas[own], model.tol, None)
            coefficients[own] = centred.transpose_times(duals).T
        else:
            problem = centred.gram_times, centred.transpose_times(targets), alphas[own]
            coefficients[own] = _conjugate_gradients(*problem, model.tol, model.max_iter).T
    return coefficients, found


def ridge(model: Any, X: Any, Y: Array, weights: Array | None, alphas: Array) -> tuple[Array, Moments]:
    """A row of coefficients for each target, and the means."""
    alphas, columns = alphas.astype(np.float64), X.shape[1]
    with np.errstate(all="ignore"):
        if current_call().main_operation != "sparse_moments":
            return _wide_ridge(model, X if X.format == "csc" else X.tocsr(), Y, weights, alphas)
        if len(alphas) > _MOST_ENTRIES_PER_ROW:  # a classifier's count was not known
            raise Declined("with so many targets, their covariance would be most of the work")
        found = sparse_moments(X.tocsr(), Y, weights, centre=bool(model.fit_intercept))
        scatter, products = found.scatter[:columns, :columns].copy(), found.scatter[:columns, columns:]
        return _conjugate_gradients(scatter.__matmul__, products, alphas, model.tol, model.max_iter).T, found


def elastic_net(
    model: Any, X: Any, Y: Array, weights: Array | None, coefficients: Array, source: np.random.RandomState
) -> tuple[list[float], list[int], Moments]:
    """Descends from each row of `coefficients`, in its place. Returns the gaps, the sweeps and the means."""
    (rows, columns), X = X.shape, X.tocsc(copy=True).astype(np.float64, copy=False)
    X.sum_duplicates()
    weights = None if weights is None else weights * (rows / weights.sum(dtype=np.float64))
    found = _means(
        X,
        Y,
        np.ones(rows) if weights is None else weights.astype(np.float64),
        centre=bool(model.fit_intercept),
    )
    means = found.mean[:columns].copy()
    for full in np.flatnonzero(np.diff(X.indptr) == rows):  # centring these fills nothing, and saves digits
        X.data[X.indptr[full] : X.indptr[full + 1]] -= means[full]
        means[full] = 0
    penalties = float(model.alpha * model.l1_ratio * rows), float(model.alpha * (1 - model.l1_ratio) * rows)
    limits, outcomes = (float(model.tol), min(int(model.max_iter), 2**31)), []
    for own, y in zip(coefficients, (Y - found.mean[columns:]).T, strict=True):
        seed = stock_trees.splitter_seed(source)
        order = seed if model.selection == "random" else -1
        rules = Descent(
            *penalties, bool(model.positive), *limits, order, stock.SCREENS, stock.CHECKS_LAST_COLUMN
        )
        outcomes.append(sparse_descent(X, means, y, weights, own, rules))
    if not (np.isfinite(outcomes).all() and np.isfinite(coefficients).all()):
        raise NotFinite
    for gap, enough, _ in outcomes:
        if gap > enough:
            warn(stock.not_converged(gap, enough, is_sparse=True), ConvergenceWarning)
    return [gap / rows for gap, _, _ in outcomes], [sweeps for _, _, sweeps in outcomes], found
