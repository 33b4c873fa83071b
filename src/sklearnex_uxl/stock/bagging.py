"""The private steps of bagging, which IsolationForest shares."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn import get_config
from sklearn.ensemble import _bagging

from sklearnex_uxl.stock.version import RELEASE

SHARE_JOBS = "sklearn.ensemble._base:_partition_estimators"
BUILD = "sklearn.ensemble._bagging:_parallel_build_estimators"
ADD_SHARES = "sklearn.ensemble._bagging:_parallel_predict_proba"
ADD_VALUES = "sklearn.ensemble._bagging:_parallel_predict_regression"

# From 1.8 rows are drawn in proportion to their weights. Before, weights multiply the counts.
_DRAWS_BY_WEIGHT = RELEASE >= (1, 8)
# Up to this share of the rows, stock draws one at a time, and passes over those that it has.
_SHARE_DRAWN_SINGLY = 0.01

BUILDING = "Building estimator {0} of {1} for this parallel run (total {1})...\n"


class Batch(NamedTuple):
    """The arguments of the step that builds some members, after the count, the ensemble, X and y."""

    seeds: Any
    drawing_weights: Any
    row_weights: Any
    check_input: bool
    has_other_parameters: bool


def batch_of(*rest: Any) -> Batch:
    drawing_weights = rest[0] if _DRAWS_BY_WEIGHT else None
    seeds, _, _, check_input, parameters = rest[-5:]
    others = set(parameters) - (set() if _DRAWS_BY_WEIGHT else {"sample_weight"})
    return Batch(seeds, drawing_weights, parameters.get("sample_weight"), check_input, bool(others))


def routes_metadata() -> bool:
    return get_config()["enable_metadata_routing"]


def base_estimator(model: Any) -> Any:
    return model._get_estimator()


def member_seed(source: np.random.RandomState) -> int:
    return int(source.randint(np.iinfo(np.int32).max))


def sizes(model: Any) -> tuple[int, int]:
    """The rows and the columns that each member draws."""
    return int(model._max_samples), int(model._max_features)


def draw(model: Any, source: np.random.RandomState, shape: tuple[int, int], weights: Any) -> tuple[Any, Any]:
    """A member's columns, and its rows in any order. `source` has just been seeded, and is then spent."""
    (rows, columns), (drawn, width) = shape, sizes(model)
    if weights is not None or model.bootstrap or not 0 < drawn / rows <= _SHARE_DRAWN_SINGLY:
        settings = model.bootstrap_features, model.bootstrap, columns, rows, width, drawn
        return _bagging._generate_bagging_indices(source, *settings, *[weights] * _DRAWS_BY_WEIGHT)
    features = _bagging._generate_indices(source, model.bootstrap_features, columns, width)
    chosen = np.empty(0, np.intp)
    while len(chosen) < drawn:
        chosen = np.union1d(chosen, source.randint(rows, size=drawn - len(chosen)))
    return features, chosen
