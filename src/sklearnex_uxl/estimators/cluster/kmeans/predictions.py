"""`predict`, `score` and `transform`.

Where stock's rounding would spoil a model's answers, they are exact, and taken in a batch of any size.
Otherwise the labels are stock's own, ties included, and a small batch is left to stock.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.cluster.kmeans import conditioning, sparse
from sklearnex_uxl.estimators.cluster.kmeans.exact import Rows, inertia
from sklearnex_uxl.estimators.cluster.kmeans.ties import settle_by_products
from sklearnex_uxl.operations.contract import Array, BadInput, NotFinite, Task
from sklearnex_uxl.operations.kmeans import centre_distances, nearest_centres, screen_centres


def _fitted_centres(model: Any, X: Any) -> Array:
    return inputs.fitted_array(model, "cluster_centers_", None, shape_of(X)[1])


def check_predict(model: Any, X: Any) -> Task:
    if issparse(X):
        return sparse.step_task(X, len(_fitted_centres(model, X)))
    found = conditioning.of_model(centres := _fitted_centres(model, X))
    operation = "nearest_centres" if found.spoils_labels else "screen_centres"
    return task(operation, X, outputs=len(centres), can_be_screened=found.can_be_screened)


def check_score(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Task:
    return check_predict(model, X)


def check_transform(model: Any, X: Any) -> Task:
    return task("centre_distances", X, outputs=len(_fitted_centres(model, X)))


def _query(model: Any, X: Any) -> tuple[Array, Array]:
    centres = model.cluster_centers_
    if not np.isfinite(centres).all():
        raise NotFinite
    return inputs.query_matrix(X, centres.shape[1]), centres


def _labels(X: Array, centres: Array) -> Array:
    if X.dtype != centres.dtype:
        raise BadInput("X and the centres differ in dtype")
    if not centres.flags.c_contiguous:
        raise BadInput("the centres are not row-major")
    if current_call().main_operation == "nearest_centres":
        return nearest_centres(X, centres.astype(np.float64, copy=False))
    labels, doubtful = screen_centres(X, centres)
    if len(doubtful):
        settle_by_products(X, None, centres, doubtful, labels)
    return labels


def predict(model: Any, X: Any) -> Array:
    if issparse(X):
        return current_call().as_stock()
    labels = _labels(*_query(model, X))
    inputs.check_columns(model, X)
    return labels


def score(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> float:
    if issparse(X):
        return current_call().as_stock()
    matrix, centres = _query(model, X)
    labels = _labels(matrix, centres)
    data = Rows(matrix, inputs.row_weights(sample_weight, matrix), np.zeros(matrix.shape[1], matrix.dtype))
    inputs.check_columns(model, X)
    return -inertia(data, centres.astype(np.float64, copy=False), labels)


def distances(model: Any, X: Any) -> Array:
    matrix, centres = _query(model, X)
    matrix = matrix.astype(np.result_type(matrix, centres), copy=False)
    return centre_distances(matrix, centres.astype(np.float64, copy=False))


def distances_of_fit(step: Callable[..., Array], model: Any, X: Any) -> Array:
    return step(model, X) if issparse(X) else distances(model, X)


def transform(model: Any, X: Any) -> Array:
    found = distances(model, X)
    inputs.check_columns(model, X)
    return found
