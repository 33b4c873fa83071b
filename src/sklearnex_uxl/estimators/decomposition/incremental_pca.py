"""IncrementalPCA. Stock takes the SVD of each batch stacked under the components so far.

This takes the eigenvectors of that stack's smaller cross-product, where they are as accurate.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import blas
from scipy.sparse import issparse
from sklearn.decomposition import IncrementalPCA
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, running, validators
from sklearnex_uxl.estimators.cancellation import spoils_scores
from sklearnex_uxl.estimators.decomposition import pca, spectra
from sklearnex_uxl.estimators.decomposition.null_components import with_rounding
from sklearnex_uxl.estimators.decomposition.signs import component_signs
from sklearnex_uxl.estimators.roots import cholesky, square_root
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.moments import column_moments, moments

# A tall batch with more values, or more rows, is summed where it lies instead of being copied into a stack.
_LARGEST_STACK, _TALLEST_STACK = 2**18, 2**11
_LARGEST_WHOLE_STACK = 2**14  # where every component is wanted, even those of no variance
# Eigenvalues keep about nine digits down to this share of the largest.
_SMALLEST_EIGENVALUE = 1e-7


class _Summary(NamedTuple):
    """What is kept of the rows so far."""

    rows: float
    mean: Array
    values: Array  # singular
    directions: Array
    noise: float = 0.0  # the mean of the squared singular values that the last batch dropped


def _batch_size(model: Any, columns: int) -> int:
    return 5 * columns if model.batch_size is None else model.batch_size


def _task(model: Any, X: Any, batch: int, is_one_batch: bool) -> Task:
    inputs.require_whole(X, "its batches are runs of rows, taken in order")
    rows, columns = shape_of(X)
    if rows < 2 or (model.n_components or 0) > columns:
        raise Declined("there is one row, or n_components is too large")
    keeps_all = (model.n_components or rows) >= min(rows, columns)
    found = task("column_moments", X, batch=batch, is_one_whole_svd=is_one_batch and keeps_all)
    return found._replace(layout="C") if found.layout == "sparse" else found


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    if (batch := _batch_size(model, columns)) < 2:
        raise Declined("a batch has one row")
    return _task(model, X, min(rows, int(batch)), rows <= batch)


def _check_partial_fit(model: Any, X: Any, y: Any = None, check_input: bool = True) -> Task:
    found = _task(model, X, shape_of(X)[0], not hasattr(model, "components_"))
    if not check_input and (type(X) is not np.ndarray or X.dtype not in inputs.FLOATS):
        raise Declined("X is unchecked, and not a NumPy array of floats")
    return found


def _product(matrix: Array, transposed: bool) -> Array:
    """The lower triangle of ``matrix.T @ matrix``, or if `transposed` of ``matrix @ matrix.T``.

    SciPy's BLAS takes it, as it takes the eigenvalues: NumPy's has threads of its own, which would compete.
    """
    return blas.dsyrk(1.0, matrix.T, trans=transposed, lower=True)


def _by_eigenvalues(product: Array, count: int) -> tuple[Array, Array, float] | None:
    """The leading singular values, their vectors and the other squares' sum, unless too small to trust."""
    if count == len(product) and cholesky(product)[1] * count < _SMALLEST_EIGENVALUE:
        return None
    squares, vectors, _ = spectra.by_eigenvalues(product, count)
    rest, floor = product.trace() - squares[:count].sum(), _SMALLEST_EIGENVALUE * squares[0]
    if squares[count - 1] > floor and (count == len(product) or rest > floor):
        return np.sqrt(squares[:count]), vectors[:count], rest
    return None


def _by_svd(stack: Array, count: int) -> tuple[Array, Array, float]:
    if len(stack) > 1.5 * stack.shape[1]:
        stack = linalg.qr(stack, mode="raw", check_finite=False)[1]
    _, values, directions = linalg.svd(stack, full_matrices=False, check_finite=False)
    return values[:count], directions[:count], np.square(values[count:]).sum()


def _step(before: _Summary, X: Array, count: int) -> _Summary:
    (rows, columns), kept = X.shape, len(before.values)
    is_whole = not kept and count == columns
    is_large = (
        X.size > _LARGEST_STACK or rows > _TALLEST_STACK or (is_whole and X.size > _LARGEST_WHOLE_STACK)
    )
    in_place = is_large and rows > 2 * columns
    found = moments(X, None, None, centre=True, in_double=True) if in_place else None
    mean = found.mean if found else X.sum(axis=0, dtype=np.float64) / rows
    share, above = rows / (before.rows + rows), kept + (kept > 0)
    stack = np.empty((above + (0 if found else rows), columns))
    if kept:
        np.multiply(before.values[:, None], before.directions, out=stack[:kept])
        stack[kept] = (before.rows * share) ** 0.5 * (mean - before.mean)
    if found:
        solved = _by_eigenvalues(found.scatter + (_product(stack, False) if kept else 0), count)
        if not solved:
            stack = np.vstack([stack, square_root(X, None, None, found, True).matrix])
        if not solved and is_whole:
            squares, directions, _ = spectra.by_root(stack, found.scatter, X.dtype)
            solved = np.sqrt(squares), directions, 0.0
    else:
        np.subtract(X, mean, out=stack[above:])
        wide = len(stack) < columns
        # Centring costs the stack a rank, so a last component would have no variance.
        solved = _by_eigenvalues(_product(stack, wide), count) if count < len(stack) else None
        if solved and wide:
            solved = solved[0], blas.dgemm(1.0, stack.T, solved[1].T / solved[0]).T, solved[2]
    solved = solved or _by_svd(stack, count)
    noise = solved[2] / max(min(above + rows, columns) - count, 1)
    return _Summary(before.rows + rows, before.mean + share * (mean - before.mean), *solved[:2], noise)


def _learn(model: Any, X: Array, batches: list[slice], first: bool) -> None:
    columns, first_rows = X.shape[1], len(X[batches[0]])
    if first:
        count = model.n_components or min(first_rows, columns)
        summary, variance = _Summary(0, 0.0, np.empty(0), None), 0.0
    else:
        directions = inputs.fitted_array(model, "components_", model.n_components, columns)
        mean, variance = (inputs.fitted_array(model, name, columns) for name in ("mean_", "var_"))
        count = len(directions)
        values = inputs.fitted_array(model, "singular_values_", count)
        summary = _Summary(model.n_samples_seen_, mean, values, directions)
    if first and count > first_rows:
        raise BadInput("n_components is more than the first batch's rows")
    found = column_moments(X, None)
    if found.missing.any() or not (first or np.isfinite(values[:, None] * directions).all()):
        raise NotFinite
    seen = np.repeat(summary.rows, columns)
    model.mean_, model.var_, seen = running.updated(X, summary.mean, variance, seen, found, False)
    total, limits = model.var_.sum() * seen[0], np.finfo(X.dtype)
    if not limits.tiny / limits.eps < total < limits.max:
        raise Declined("the total variance is zero, or out of range")
    # Where no component is ever dropped, the batches give what one step does.
    for batch in [slice(None)] if count == columns else batches:
        summary = _step(summary, X[batch], int(count))

    dtype = X.dtype if first and len(batches) == 1 else np.float64
    model.n_samples_seen_, model.n_components_ = seen[0], count
    signs = component_signs(summary.directions, X.dtype)
    variances = with_rounding(summary.values**2 / seen[0], summary.directions, model.var_, model.mean_, dtype)
    model.components_ = (summary.directions * signs).astype(dtype, copy=False)
    model.singular_values_ = np.sqrt(variances * seen[0]).astype(dtype)
    model.explained_variance_ = model.singular_values_**2 / (seen[0] - 1)
    model.explained_variance_ratio_ = model.singular_values_**2 / total
    noise = model.explained_variance_.dtype.type(summary.noise / (seen[0] - 1))
    model.noise_variance_ = 0.0 if count in (len(X[batches[-1]]), columns) else noise


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    with inputs.validating():
        X = validate_data(
            model, X, accept_sparse=["csr", "csc"], dtype=inputs.FLOATS, ensure_all_finite=False
        )
    model.batch_size_ = _batch_size(model, X.shape[1])
    batches = list(gen_batches(X.shape[0], model.batch_size_, min_batch_size=model.n_components or 0))
    if issparse(X):
        for batch in batches:
            _learn(model, X[batch].toarray(), [slice(None)], first=not batch.start)
    else:
        _learn(model, inputs.as_floats(X), batches, first=True)
    return model


def _partial_fit(model: Any, X: Any, y: Any = None, check_input: bool = True) -> Any:
    first = not hasattr(model, "components_")
    if np.ndim(getattr(model, "n_samples_seen_", 0)):
        raise BadInput("n_samples_seen_ is not a number")
    if first == hasattr(model, "n_samples_seen_") or not (first or model.n_samples_seen_):
        raise BadInput("an earlier fit failed")
    if check_input:
        with inputs.validating():
            given, X = X, validators.matrix(X, dtype=inputs.FLOATS)
            validators.names(model, given, reset=first)
    _learn(model, inputs.as_floats(X), [slice(None)], first)
    return model


OVERRIDES = (
    Override(IncrementalPCA, "fit", _check_fit, _fit, accepts=MATRICES),
    Override(IncrementalPCA, "partial_fit", _check_partial_fit, _partial_fit),
    Override(IncrementalPCA, "transform", pca.check_transform, pca.transform, required=spoils_scores),
    Override(IncrementalPCA, "inverse_transform", pca.check_inverse, pca.inverse_transform),
)
