"""The private steps and attributes of forests, gradient boosting and IsolationForest."""

from __future__ import annotations

from typing import Any

import numpy as np
from joblib.parallel import ThreadingBackend, get_active_backend
from sklearn._loss.loss import HuberLoss
from sklearn.base import is_classifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, _forest, _gb, _iforest
from sklearn.utils import check_array, compute_sample_weight

from sklearnex_uxl.stock.version import RELEASE

BOOSTING_STAGE = "sklearn.ensemble._gb:BaseGradientBoosting._fit_stage"
PATH_LENGTHS = "sklearn.ensemble._iforest:_average_path_length"
ISOLATION_SCORES = "sklearn.ensemble._iforest:IsolationForest._compute_chunked_score_samples"

FOREST_BASES = {
    RandomForestClassifier: _forest.ForestClassifier,
    RandomForestRegressor: _forest.ForestRegressor,
}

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
    return source.randint(np.iinfo(np.int32).max, size=count).tolist()


def share_drawn(model: Any) -> float:
    return min(model._n_samples_bootstrap / model._n_samples, 1) if model.bootstrap else 1


def weights_and_draws(model: Any, weights: Any) -> tuple[Any, int]:
    """What a row weighs in a tree for each time that it is drawn, and how many rows are drawn."""
    if not model.bootstrap:
        return weights, model._n_samples
    return None if _DRAWS_BY_WEIGHT else weights, model._n_samples_bootstrap


def balances_each_tree(model: Any) -> bool:
    return model.bootstrap and model.class_weight == "balanced_subsample"


def bootstrap_weights(model: Any, source: np.random.RandomState, y: Any, weights: Any) -> Any:
    """The weights of one tree, given a generator that was just seeded with its ``random_state``."""
    drawn = _forest._generate_sample_indices(
        source, len(y), model._n_samples_bootstrap, *([weights] if _DRAWS_BY_WEIGHT else [])
    )
    counts = np.bincount(drawn, minlength=len(y)).astype(np.float64)
    if weights is not None and not _DRAWS_BY_WEIGHT:
        counts = (counts * weights).astype(weights.dtype, copy=False)
    if balances_each_tree(model):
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
        one = _gb._init_raw_predictions(X[np.arange(1)], model.init_, model._loss, is_classifier(model))
        return np.repeat(one, X.shape[0], axis=0)
    return model._raw_predict_init(check_array(X, "csr", dtype=np.float32, order="C"))


def path_lengths(model: Any) -> list[Any]:
    """For each isolation tree, the depth that each node stands for."""
    pairs = zip(model._decision_path_lengths, model._average_path_length_per_tree, strict=False)
    return [depths + remaining - 1.0 for depths, remaining in pairs]


def sees_every_column(model: Any, columns: int) -> bool:
    return model._max_features == columns


def usual_path_length(model: Any) -> Any:
    return _iforest._average_path_length([model._max_samples])
