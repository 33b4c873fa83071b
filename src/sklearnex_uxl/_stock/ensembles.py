"""The private steps and attributes of forests, boosting and IsolationForest."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn._loss.loss import HuberLoss
from sklearn.base import is_classifier
from sklearn.ensemble import _forest, _gb, _iforest
from sklearn.ensemble._hist_gradient_boosting.common import PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor
from sklearn.utils import check_array, compute_sample_weight

from sklearnex_uxl._stock.version import RELEASE

__all__ = ["PREDICTOR_RECORD_DTYPE"]

FOREST_FIT_SKIPS = ("_make_estimator",)
FOREST_PREDICT_SKIPS = ("_validate_X_predict",)
BOOSTING_STAGE = "sklearn.ensemble._gb:BaseGradientBoosting._fit_stage"
BOOSTING_PREDICT_SKIPS = ("_raw_predict", "_raw_predict_init")
HISTOGRAM_PREDICT = (
    "sklearn.ensemble._hist_gradient_boosting.gradient_boosting:BaseHistGradientBoosting._predict_iterations"
)
ISOLATION_SCORES = "sklearn.ensemble._iforest:IsolationForest._compute_score_samples"

COLUMN_TARGET_WARNING = (
    "A column-vector y was passed when a 1d array was expected. "
    "Please change the shape of y to (n_samples,), for example using ravel()."
)

# From 1.9 a bootstrap draws rows in proportion to their weights. Before, weights multiply its counts.
_DRAWS_BY_WEIGHT = RELEASE >= (1, 9)


def prepare_forest(model: Any, y: Any, weights: Any) -> tuple[Any, Any]:
    """Set the attributes that describe the targets and the bootstrap. Returns the trees' y and weights."""
    model._n_samples, model.n_outputs_ = y.shape
    y, by_class = model._validate_y_class_weight(y, *([weights] if _DRAWS_BY_WEIGHT else []))
    if by_class is not None:
        weights = by_class if weights is None else weights * by_class
    if _DRAWS_BY_WEIGHT:
        model._sample_weight = weights
    model._n_samples_bootstrap = (
        _forest._get_n_samples_bootstrap(len(y), model.max_samples, *([weights] if _DRAWS_BY_WEIGHT else []))
        if model.bootstrap
        else None
    )
    model._validate_estimator()
    return np.ascontiguousarray(y, np.float64), weights


def is_sent_elsewhere() -> bool:
    """Whether stock would hand its trees to a backend that is not one of joblib's local ones."""
    backend, _ = get_active_backend(prefer="threads")
    return not backend.nesting_level and type(backend).__module__ != ThreadingBackend.__module__


def blank_tree(model: Any) -> Any:
    """An unfitted tree with the forest's parameters."""
    return model._make_estimator(append=False)


def tree_seeds(source: np.random.RandomState, count: int) -> list[int]:
    return source.randint(_forest.MAX_INT, size=count).tolist()


def share_drawn(model: Any) -> float:
    return min(model._n_samples_bootstrap / model._n_samples, 1) if model.bootstrap else 1


def bootstrap_weights(model: Any, source: np.random.RandomState, y: Any, weights: Any) -> Any:
    """The weights of one tree, given a generator that was just seeded with its ``random_state``."""
    drawn = _forest._generate_sample_indices(
        source, len(y), model._n_samples_bootstrap, *([weights] if _DRAWS_BY_WEIGHT else [])
    )
    counts = np.bincount(drawn, minlength=len(y)).astype(np.float64)
    if weights is not None and not _DRAWS_BY_WEIGHT:
        counts = (counts * weights).astype(weights.dtype, copy=False)
    if model.class_weight == "balanced_subsample":
        counts *= compute_sample_weight("balanced", y, indices=drawn)
    return counts.astype(np.float64, copy=False)


def score_out_of_bag(model: Any, X: Any, y: Any) -> None:
    options = {"scoring_function": model.oob_score} if callable(model.oob_score) else {}
    model._set_oob_score_and_attributes(X, y, **options)


def stage_criterion(model: Any) -> str:
    return "squared_error" if RELEASE >= (1, 9) else model.criterion


def residuals(model: Any, y: Any, raw: Any, weights: Any) -> Any:
    """The loss's negative gradient, with a column for each tree of a stage."""
    if isinstance(model._loss, HuberLoss):
        _gb.set_huber_delta(model._loss, y, raw, weights)
    return -model._loss.gradient(y_true=y, raw_prediction=raw, sample_weight=None).reshape(len(y), -1)


def update_leaves(
    model: Any, tree: Any, X: Any, y: Any, residual: Any, raw: Any, weights: Any, mask: Any, column: int
) -> None:
    """Line-search the leaves, and add them to `raw`."""
    y = (y == column).astype(np.float64) if model._loss.is_multiclass else y
    _gb._update_terminal_regions(
        model._loss, tree, X, y, residual, raw, weights, mask, learning_rate=model.learning_rate, k=column
    )


def initial_predictions(model: Any, X: Any) -> Any:
    """What boosting starts from. The default start is a constant, so one row is enough to find it."""
    if model.init is None and getattr(model.init_, "strategy", None) in ("mean", "quantile", "prior"):
        one = _gb._init_raw_predictions(X[:1], model.init_, model._loss, is_classifier(model))
        return np.repeat(one, len(X), axis=0)
    return model._raw_predict_init(check_array(X, dtype=np.float32, order="C"))


def predictors(model: Any) -> list[list[Any]] | None:
    """A histogram model's trees, by iteration."""
    return getattr(model, "_predictors", None)


def are_plain_predictors(predictors: list[Any]) -> bool:
    return set(map(type, predictors)) == {TreePredictor}


def known_categories(model: Any) -> Any:
    """A bit set for each column, or ``None`` if no column is categorical."""
    if not model._bin_mapper.is_categorical_.any():
        return None
    sets, places = model._bin_mapper.make_known_categories_bitsets()
    return sets[places]


def path_lengths(model: Any) -> list[Any]:
    """For each isolation tree, the depth that each node stands for."""
    pairs = zip(model._decision_path_lengths, model._average_path_length_per_tree, strict=False)
    return [depths + remaining - 1.0 for depths, remaining in pairs]


def usual_path_length(model: Any) -> Any:
    return _iforest._average_path_length([model._max_samples])
