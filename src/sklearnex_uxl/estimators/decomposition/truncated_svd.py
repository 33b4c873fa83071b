"""TruncatedSVD's randomized solver. From stock's random numbers it reaches stock's subspace.

Dense data is replaced by the root of its scatter. Sparse data is met only through products with X'X,
or XX' if that is smaller, so that no long matrix is ever factorised.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg
from scipy.linalg import lapack
from scipy.sparse import issparse
from sklearn.decomposition import TruncatedSVD
from sklearn.utils import check_array
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.sparsefuncs import mean_variance_axis
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.decomposition.signs import component_signs
from sklearnex_uxl.estimators.factors import factor
from sklearnex_uxl.estimators.roots import cholesky
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.moments import column_moments, moments, project
from sklearnex_uxl.operations.sparse_products import sparse_gram_product, sparse_product

# Products with X'X keep about seven digits while the sketch's squared singular values span no more.
_WIDEST_SPAN = 1e9
_NULL = 1e-14  # of the largest of them, below which one is the rounding of zero


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    if model.algorithm != "randomized":
        raise Declined("the arpack solver is not supported")
    if columns < max(model.n_components, 2):
        raise BadInput("X has too few columns")
    if issparse(X):
        return task("sparse_gram_product", X)
    if rows <= columns:
        raise Declined("on wide data the covariance matrix saves no work")
    products = (int(model.n_components) + int(model.n_oversamples)) * (int(model.n_iter) + 1)
    return task("moments", X, products=products, stock="copies")


def _sparse_floats(X: Array, dtype: Any) -> Array:
    """A validated sparse matrix, its integers made `dtype`. Unlike `astype`, this keeps duplicates apart."""
    if X.dtype.kind in "iub":
        return type(X)((X.data.astype(dtype), X.indices, X.indptr), X.shape)
    if X.dtype not in inputs.FLOATS:
        raise Declined(f"data of type {X.dtype} is not supported")
    return X


def _dense_svd(model: Any, X: Array) -> tuple[Array, Array, float]:
    """The singular values, their directions, and the total variance."""
    found, centred_root = factor(X, None, None, centre=True, in_double=True)
    root = np.vstack([centred_root().matrix, found.mean * np.sqrt(len(X))])
    with inputs.validating():
        _, values, directions = randomized_svd(
            root,
            model.n_components,
            n_oversamples=model.n_oversamples,
            n_iter=model.n_iter,
            power_iteration_normalizer=model.power_iteration_normalizer,
            flip_sign=False,
            random_state=inputs.random_source(model.random_state),
        )
    return values, directions, found.scatter.trace() / len(X)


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


def _sparse_svd(model: Any, X: Array) -> tuple[Array, Array, float]:
    wide = X.shape[0] < X.shape[1]
    M = X.T if wide else X
    shape = M.shape[1], model.n_components + model.n_oversamples
    image = inputs.random_source(model.random_state).normal(size=shape)
    for step in range(int(model.n_iter) + 1):
        basis = _orthonormal(image)
        image = sparse_gram_product(M, basis)
        if step in (0, model.n_iter):
            whitener = _whitener(basis, image, model.n_components)
    # M is close to Q Q'M for Q = M @ basis @ whitener, and the transpose of Q'M is image @ whitener.
    image = project(image, None, whitener.T, None)
    squares, vectors = linalg.eigh(_squares(image), driver="evd", check_finite=False)
    values, vectors = np.sqrt(squares[::-1][: model.n_components]), vectors[:, ::-1][:, : model.n_components]
    if wide:
        directions = sparse_product(M, project(basis, None, (whitener @ vectors).T, None))
    else:
        directions = project(image, None, (vectors / values).T, None)
    return values, directions.T, float(mean_variance_axis(X, axis=0)[1].sum())


def _scores(X: Array, components: Array) -> Array:
    if issparse(X):
        return sparse_product(X, components.T)
    return project(X, None, components, None)


def _fit_transform(model: Any, X: Any, y: Any = None) -> Array:
    if issparse(X):
        with inputs.validating():
            X = validate_data(model, X, accept_sparse=["csr", "csc"], ensure_all_finite=False)
    X = (
        _sparse_floats(X, np.float64)
        if issparse(X)
        else inputs.as_floats(inputs.unconverted_matrix(model, X))
    )
    values, directions, total = (_sparse_svd if issparse(X) else _dense_svd)(model, X)
    limits = np.finfo(X.dtype)
    if not (limits.tiny / limits.eps < total and values[0] < limits.max**0.5):
        raise Declined("the total variance is zero, or out of range")
    directions *= component_signs(directions, X.dtype)
    model.components_ = directions.astype(X.dtype, copy=False)
    scores = _scores(X, model.components_)
    variances = column_moments(scores, None).scatter / len(scores)
    model.explained_variance_ = variances.astype(X.dtype)
    model.explained_variance_ratio_ = (variances / total).astype(X.dtype)
    model.singular_values_ = values.astype(X.dtype)
    return scores


def _check_transform(model: Any, X: Any) -> Task:
    outputs = len(inputs.fitted_array(model, "components_", None, shape_of(X)[1]))
    return task("sparse_product", X, format=X.format) if issparse(X) else task("project", X, outputs=outputs)


def _transform(model: Any, X: Any) -> Array:
    components = model.components_
    if issparse(X):
        with inputs.validating():
            matrix = check_array(X, accept_sparse=["csr", "csc"])
        matrix = _sparse_floats(matrix, np.result_type(matrix.dtype, components))
    else:
        matrix = inputs.query_matrix(X, components.shape[1], dtype="numeric", beside=components.dtype)
    scores = _scores(matrix, components)
    inputs.check_columns(model, X)
    return scores


OVERRIDES = (
    Override(TruncatedSVD, "fit", _check_fit, accepts=MATRICES),  # stock's calls `fit_transform`
    Override(TruncatedSVD, "fit_transform", _check_fit, _fit_transform, accepts=MATRICES),
    Override(TruncatedSVD, "transform", _check_transform, _transform, accepts=MATRICES),
)
