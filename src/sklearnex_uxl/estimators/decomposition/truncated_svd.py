"""TruncatedSVD's randomized solver. From stock's random numbers it reaches stock's subspace.

Dense data is replaced by the root of its scatter.
"""

from __future__ import annotations

from typing import Any

import numpy as np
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
from sklearnex_uxl.estimators.decomposition.sparse_sketch import Sketch
from sklearnex_uxl.estimators.factors import factor
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.moments import column_moments, project
from sklearnex_uxl.operations.sparse_products import sparse_product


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


def _sparse_svd(model: Any, X: Array) -> tuple[Array, Array, float]:
    counts = int(model.n_components), int(model.n_oversamples), int(model.n_iter)
    sketch = Sketch(X, *counts, inputs.random_source(model.random_state))
    return sketch.values, sketch.vectors(1).T, float(mean_variance_axis(X, axis=0)[1].sum())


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
