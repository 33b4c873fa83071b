"""The neighbour estimators. The two searches are replaced, and stock's other methods run on top of them."""

from __future__ import annotations

import functools
from typing import Any

from sklearn.neighbors import (
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
    RadiusNeighborsTransformer,
)

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.neighbors import fitting, searching, sparse, votes
from sklearnex_uxl.estimators.neighbors.searching import check_nearest, check_within
from sklearnex_uxl.operations.contract import Task
from sklearnex_uxl.stock import neighbours as stock


def _check_kneighbors(
    model: Any, X: Any = None, n_neighbors: Any = None, return_distance: bool = True
) -> Task:
    return check_nearest(model, X, n_neighbors)


def _check_kneighbors_graph(model: Any, X: Any = None, n_neighbors: Any = None, mode: Any = None) -> Task:
    return check_nearest(model, X, n_neighbors)


def _check_radius_neighbors(
    model: Any, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
) -> Task:
    return check_within(model, X)


def _check_radius_graph(
    model: Any, X: Any = None, radius: Any = None, mode: Any = None, sort_results: bool = False
) -> Task:
    return check_within(model, X)


_PREDICTORS = (KNeighborsClassifier, KNeighborsRegressor, RadiusNeighborsClassifier, RadiusNeighborsRegressor)
_TRANSFORMERS = (KNeighborsTransformer, RadiusNeighborsTransformer)
_BY_COUNT = (
    NearestNeighbors,
    KNeighborsClassifier,
    KNeighborsRegressor,
    KNeighborsTransformer,
    LocalOutlierFactor,
)
_BY_RADIUS = (
    NearestNeighbors,
    RadiusNeighborsClassifier,
    RadiusNeighborsRegressor,
    RadiusNeighborsTransformer,
)

_search = functools.partial(Override, required=searching.spoils_search, accepts=MATRICES)

_FIT = (Seam(stock.FIT, fitting.fit, wraps=True),)
_NEAREST_VOTES = (Seam(stock.NEAREST_VOTES, votes.nearest_votes),)
_MODE = tuple(Seam(target, votes.commonest) for target in stock.MODE)
_RADIUS_VOTES = (Seam(stock.RADIUS_VOTES, votes.radius_votes),)

OVERRIDES = (
    *(
        Override(subject, "fit", fitting.check_fit, seams=_FIT, entry_methods=("fit_transform",))
        for subject in (NearestNeighbors, *_PREDICTORS, *_TRANSFORMERS)
    ),
    Override(
        LocalOutlierFactor,
        "fit",
        fitting.check_outlier_fit,
        seams=_FIT,
        entry_methods=("fit_predict",),
        accepts=MATRICES,
    ),
    *(
        _search(subject, "kneighbors", _check_kneighbors, searching.kneighbors, sparse.SEAMS)
        for subject in _BY_COUNT
    ),
    *(
        _search(
            subject, "radius_neighbors", _check_radius_neighbors, searching.radius_neighbors, sparse.SEAMS
        )
        for subject in _BY_RADIUS
    ),
    *(_search(subject, "kneighbors_graph", _check_kneighbors_graph) for subject in _BY_COUNT),
    *(_search(subject, "radius_neighbors_graph", _check_radius_graph) for subject in _BY_RADIUS),
    _search(KNeighborsClassifier, "predict", check_nearest, seams=_MODE, entry_methods=("score",)),
    _search(KNeighborsClassifier, "predict_proba", check_nearest, seams=_NEAREST_VOTES),
    _search(KNeighborsRegressor, "predict", check_nearest, entry_methods=("score",)),
    _search(KNeighborsTransformer, "transform", check_nearest),
    _search(
        LocalOutlierFactor, "score_samples", check_nearest, entry_methods=("predict", "decision_function")
    ),
    _search(RadiusNeighborsClassifier, "predict", check_within, entry_methods=("score",)),
    _search(RadiusNeighborsClassifier, "predict_proba", check_within, seams=_RADIUS_VOTES),
    _search(RadiusNeighborsRegressor, "predict", check_within, entry_methods=("score",)),
    _search(RadiusNeighborsTransformer, "transform", check_within),
)
