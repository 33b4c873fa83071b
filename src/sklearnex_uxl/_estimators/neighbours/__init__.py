"""The neighbour estimators. The two searches are replaced, and stock's other methods run on top of them."""

from __future__ import annotations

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

from sklearnex_uxl._dispatch.blank import BlindOverride
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._estimators.neighbours import fitting, searching, votes
from sklearnex_uxl._estimators.neighbours.searching import check_nearest, check_within
from sklearnex_uxl._operations.contract import Task
from sklearnex_uxl._stock import neighbours as stock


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

_FIT = (Seam(stock.FIT, fitting.fit),)
_NEAREST_VOTES = (Seam(stock.NEAREST_VOTES, votes.nearest_votes),)
_MODE = tuple(Seam(target, votes.commonest, takes_data=False) for target in stock.MODE)
_RADIUS_VOTES = (Seam(stock.RADIUS_VOTES, votes.radius_votes),)

OVERRIDES = (
    *(
        Override(subject, "fit", fitting.check_fit, seams=_FIT, serves=("fit_transform",))
        for subject in (NearestNeighbors, *_PREDICTORS, *_TRANSFORMERS)
    ),
    Override(LocalOutlierFactor, "fit", fitting.check_outlier_fit, seams=_FIT, serves=("fit_predict",)),
    *(
        Override(subject, "kneighbors", _check_kneighbors, searching.kneighbors, skips=stock.NEAREST_SKIPS)
        for subject in _BY_COUNT
    ),
    *(
        Override(
            subject,
            "radius_neighbors",
            _check_radius_neighbors,
            searching.radius_neighbors,
            skips=stock.RADIUS_SKIPS,
        )
        for subject in _BY_RADIUS
    ),
    *(Override(subject, "kneighbors_graph", _check_kneighbors_graph) for subject in _BY_COUNT),
    *(Override(subject, "radius_neighbors_graph", _check_radius_graph) for subject in _BY_RADIUS),
    BlindOverride(KNeighborsClassifier, "predict", check_nearest, seams=_MODE, serves=("score",)),
    BlindOverride(KNeighborsClassifier, "predict_proba", check_nearest, seams=_NEAREST_VOTES),
    Override(KNeighborsRegressor, "predict", check_nearest, serves=("score",)),
    Override(KNeighborsTransformer, "transform", check_nearest),
    Override(LocalOutlierFactor, "score_samples", check_nearest, serves=("predict", "decision_function")),
    Override(RadiusNeighborsClassifier, "predict", check_within, serves=("score",)),
    Override(RadiusNeighborsClassifier, "predict_proba", check_within, seams=_RADIUS_VOTES),
    Override(RadiusNeighborsRegressor, "predict", check_within, serves=("score",)),
    Override(RadiusNeighborsTransformer, "transform", check_within),
)
