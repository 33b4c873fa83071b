"""PCA in one pass: from the scatter where stock uses that, and else from the merged QR factor."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from sklearnex_uxl._estimators import pca
from sklearnex_uxl._estimators.chunked.data import Chunk, Data
from sklearnex_uxl._estimators.chunked.factors import Factor
from sklearnex_uxl._estimators.chunked.queries import lazily
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl._operations.moments import moments
from sklearnex_uxl._stock import pca as stock


def _factor(parameters: Any, known_rows: int, chunk: Chunk) -> Factor:
    # If one chunk is tall enough for the covariance solver, so is the whole.
    if stock.solver_for(parameters, max(known_rows, len(chunk.X)), chunk.X.shape[1]) != "covariance_eigh":
        return Factor.of(chunk.X, None, None, True)
    try:
        return Factor(moments(chunk.X, None, None, centre=True, in_double=False), None)
    except BadInput:
        raise
    except Declined:  # the squares underflow
        return Factor(moments(chunk.X, None, None, centre=True, in_double=True), None)


def _decompose(model: Any, X: Any, with_scorers: bool) -> Array:
    data, parameters = Data.for_fit(model, X), PCA(model.n_components, svd_solver=model.svd_solver)
    if len(data):
        pca.checked_solver(model, *data.shape)
    found = data.reduce(functools.partial(_factor, parameters, len(data)))
    pca.checked_solver(model, *data.shape)
    if not found.moments.scatter.trace() / len(data) < np.finfo(data.dtype).max:
        raise NotFinite
    return pca.decompose(model, data.outline(), found.moments, lambda: found.root.matrix, with_scorers)


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    _decompose(model, X, with_scorers=False)
    return model


def _fit_transform(model: Any, X: Any, y: Any = None) -> Any:
    scorers = _decompose(model, X, with_scorers=True)
    scoring = copy.copy(model)
    scoring.components_ = scorers
    return lazily(PCA, "transform", scoring, X)


def plan(subject: type, model: Any, method: str) -> Callable[..., Any]:
    if model.svd_solver == "arpack":
        raise Declined("the arpack solver is not supported")
    return _fit if method == "fit" else _fit_transform
