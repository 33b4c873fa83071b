"""A whole fit on a GPU. Stock's loop would bring each iteration's predictions and gradients to the host.

The targets, the split, the sample for the bins and the rule for stopping are still stock's own steps.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import train_test_split

from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.ensemble.histogram_boosting import binning, growing
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.histograms import Booster, Loss, Objective, booster, sorted_columns, to_bins
from sklearnex_uxl.operations.stand_in import StandIn
from sklearnex_uxl.stock import boosting_fit as steps
from sklearnex_uxl.stock import histograms as stock

_LOSSES = ("squared_error", "poisson", "gamma", "log_loss")


def needs_host(model: Any, validation_set: dict[str, Any]) -> str | None:
    """Why the fit's trees must be grown on the host."""
    reasons = {
        "this release sums a tree's root on the host's threads": not stock.SUMS_ROOT_BY_BINS,
        "the leaves of this loss are found on the host": model.loss not in _LOSSES,
        "each node's features are chosen on the host": model.max_features < 1
        or model.interaction_cst is not None,
        "a scorer runs on the host": model.early_stopping is not False and model.scoring != "loss",
        "a validation set of your own is scored on the host": any(
            each is not None for each in validation_set.values()
        ),
        "a warm start runs on the host": model.warm_start,
        "the log times the host's steps": model.verbose,
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _matrix(model: Any, X: Any) -> tuple[Array, list[Any] | None]:
    """X, and its categories. An array of numbers is not converted, since the kernel reads float32 too."""
    is_array = isinstance(X, StandIn) or type(X) is np.ndarray
    if not is_array or not (
        model.categorical_features is None or isinstance(model.categorical_features, str)
    ):
        return steps.preprocessed(model, np.asarray(X) if isinstance(X, StandIn) else X)
    X = inputs.as_floats(validators.matrix(X, dtype=inputs.FLOATS))
    steps.preprocessed(model, X[np.arange(1)])
    return X, None


def _split(model: Any, y: Array, seed: Any) -> tuple[Array | None, int]:
    """The training rows and then the validation rows, and how many the first are."""
    if not (model.do_early_stopping_ and model.validation_fraction is not None):
        return None, len(y)
    options = {"test_size": model.validation_fraction, "random_state": seed}
    parts = train_test_split(np.arange(len(y)), stratify=y if is_classifier(model) else None, **options)
    return np.concatenate(parts), len(parts[0])


def _fit_bins(mapper: Any, X: Array, rows: Array, weights: Array | None) -> None:
    chosen, options = steps.sample_for_bins(mapper, len(rows), weights)
    rows, is_sorted = rows[chosen], options.get("sample_weight") is None
    found = [
        binning.thresholds(steps.find_thresholds, column, mapper.n_bins - 1, is_sorted=is_sorted, **options)
        if (known := steps.known_categories(mapper, number)) is None
        else known
        for number, column in enumerate(sorted_columns(X, rows) if is_sorted else X[rows].T)
    ]
    steps.set_thresholds(mapper, found)
    if np.isnan(np.concatenate(found)).any():
        raise Declined("a column has so many infinite values that its bins are not defined")


def _derive(
    model: Any, y: Array, weights: Array | None, rows: Array, predictions: Array
) -> tuple[Array, Array]:
    return steps.derivatives(model, y[rows], predictions, None if weights is None else weights[rows])


def _prepared(model: Any, X: Any, y: Any, sample_weight: Any) -> tuple[Booster, Objective]:
    with inputs.validating():
        X, categories = _matrix(model, X)
        y, weights = steps.targets(model, y, sample_weight, len(X))
        seed, monotonic = steps.begin(model, X.shape, weights, inputs.random_source(model.random_state))
        order, training = _split(model, y, seed)
        rows = np.arange(len(y)) if order is None else order
        y, weights = y[rows], None if weights is None else weights[rows]
        if weights is not None and not (weights.min() >= 0 and weights[:training].any()):
            raise Declined("the weights are negative, or all zero")
        training_weights = None if weights is None else weights[:training]
        _fit_bins(steps.new_mapper(model, categories), X, rows[:training], training_weights)
        baseline = steps.baseline(model, y[:training], training_weights)
    if not np.isfinite(baseline).all() or (loss := stock.loss_of(model, steps.loss(model))) is None:
        raise Declined("the first prediction is not finite")
    options = steps.grower_options(model, monotonic)
    features = growing.features_of(X.shape[1], options)
    objective = Objective(
        Loss(*loss), y, weights, training, baseline, functools.partial(_derive, model, y, weights)
    )
    binned = to_bins(X, features.thresholds, features.missing_bin, None)
    return booster(binned, order, features, growing.rules_of(options), objective), objective


def fit(model: Any, X: Any, y: Any, sample_weight: Any = None, **no_validation_set: Any) -> Any:
    boosting, objective = _prepared(model, X, y, sample_weight)
    weights = np.ones(len(objective.y)) if objective.weights is None else objective.weights
    totals = [part.sum() for part in np.split(weights, [objective.training_rows]) if len(part)]
    if not all(totals):
        raise Declined("the validation rows have no weight")
    root_sums = functools.partial(steps.root_sums, model, objective.training_rows)
    outputs = len(objective.baseline)
    scores: list[list[float]] = [[] for _ in totals]

    def should_stop() -> bool:
        for kept, loss, total in zip(scores, boosting.losses(), totals, strict=False):
            kept.append(-loss / total)
        return steps.should_stop(model, scores[-1])

    if model.do_early_stopping_:
        should_stop()
    for iteration in range(1, model.max_iter + 1):
        boosting.add_trees(root_sums, float(model.learning_rate))
        progress.reached(iteration * outputs, model.max_iter * outputs, "trees")
        if model.do_early_stopping_ and should_stop():
            break
    trees = [stock.predictor(*tree[:3]) for tree in boosting.trees()]
    if not all(np.isfinite(tree.nodes["value"]).all() for tree in trees):
        raise Declined("a tree's values are not finite")
    steps.warn_of_column(model, y)
    steps.finish(model, [trees[first : first + outputs] for first in range(0, len(trees), outputs)], *scores)
    return model
