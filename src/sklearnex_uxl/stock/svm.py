"""The SVMs' private steps, and the attributes that hold a model in libsvm's layout."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config

BASE = "sklearn.svm._base:BaseLibSVM"
CLASSIFIER = "sklearn.svm._base:BaseSVC"
ONE_VS_REST = "sklearn.svm._base:_ovr_decision_function"


class Layout(NamedTuple):
    """A trained model. Vectors are grouped by class, and a pair of classes is an output."""

    vectors: Any
    counts: Any  # for each class; a regression gives its total twice
    coefficients: Any  # row k holds each vector's coefficient against the k-th of the other classes
    intercepts: Any
    slopes: Any  # Platt's sigmoid for each pair, or empty
    offsets: Any


def formulation(model: Any) -> str:
    """``c_svc``, ``nu_svc``, ``epsilon_svr``, ``nu_svr`` or ``one_class``."""
    return model._impl


def gamma(model: Any) -> float:
    return model._gamma


def trained_on_sparse(model: Any) -> bool:
    return model._sparse


def wants_probability(model: Any) -> bool:
    # The default can go when 1.9 is the oldest release that is supported.
    return bool(getattr(model, "_effective_probability", model.probability))


def read(model: Any) -> Layout:
    attributes = ("support_vectors_", "_n_support", "_dual_coef_", "_intercept_", "_probA", "_probB")
    return Layout(*(getattr(model, name, None) for name in attributes))


def _stored_sparse(values: Any, columns: Any, starts: Any, width: int) -> Any:
    kind = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
    return kind((values, columns.astype(np.int32), starts.astype(np.int32)), (len(starts) - 1, width))


def write(model: Any, layout: Layout, support: Any, steps: Any, stopped_early: bool) -> None:
    """Set what ``_dense_fit`` and ``_sparse_fit`` set, and warn as they do."""
    vectors, coefficients = layout.vectors, layout.coefficients
    if issparse(vectors):
        vectors = _stored_sparse(vectors.data, vectors.indices, vectors.indptr, vectors.shape[1])
        # libsvm reads the values as a dense matrix, so zeros are stored too.
        rows, count = coefficients.shape if coefficients.size else (1, 0)
        columns, starts = np.tile(np.arange(count), rows), np.arange(rows + 1) * count
        coefficients = _stored_sparse(coefficients.ravel(), columns, starts, count)
    model.support_, model.support_vectors_ = support.astype(np.int32), vectors
    model._n_support, model.dual_coef_ = layout.counts.astype(np.int32), coefficients
    model.intercept_, model._probA, model._probB = layout.intercepts, layout.slopes, layout.offsets
    model.fit_status_, model._num_iter = int(stopped_early), steps.astype(np.intc)
    model._warn_from_fit_status()
