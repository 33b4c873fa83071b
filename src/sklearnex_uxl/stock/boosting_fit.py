"""The private steps around the loop of histogram boosting, for a fit with a loop of its own."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np
from sklearn.ensemble._hist_gradient_boosting import binning, gradient_boosting
from sklearn.ensemble._hist_gradient_boosting.grower import TreeGrower
from sklearn.utils import check_random_state

from sklearnex_uxl.stock.histograms import MAPPER_THREADS
from sklearnex_uxl.stock.validation import check_sample_weight
from sklearnex_uxl.stock.version import RELEASE

_MOST_ROWS_WITHOUT_STOPPING = 10_000
_WEIGHS_BINS = RELEASE >= (1, 9)


def preprocessed(model: Any, X: Any) -> tuple[Any, Any]:
    """Sets what the model knows of the columns. Categorical ones come first, as codes."""
    return model._preprocess_X(X, reset=True)


def targets(model: Any, y: Any, sample_weight: Any, rows: int) -> tuple[Any, Any]:
    if np.shape(y)[1:] == (1,):
        y = np.asarray(y)[:, 0]  # `warn_of_column` follows, once the fit can no longer start again
    y = model._encode_y(gradient_boosting._check_y(y, estimator=model))
    if len(y) != rows:
        raise ValueError("X and y have different lengths")
    if sample_weight is not None:
        sample_weight, model._fitted_with_sw = check_sample_weight(sample_weight, y, dtype=np.float64), True
    return y, model._finalize_sample_weight(sample_weight, y)


def warn_of_column(model: Any, y: Any) -> None:
    if np.shape(y)[1:] == (1,):
        gradient_boosting._check_y(y, estimator=model)


def begin(model: Any, shape: tuple[int, ...], weights: Any, source: np.random.RandomState) -> tuple[Any, Any]:
    """Returns the seed of the split, and the monotonic constraints of the preprocessed columns."""
    model._random_seed, second = (source.randint(2**32 - 1, dtype=np.uint64) for _ in range(2))
    model._feature_subsample_rng = np.random.default_rng(second)
    model._validate_parameters()
    monotonic = gradient_boosting._check_monotonic_cst(model, model.monotonic_cst)
    if model.is_categorical_ is not None:
        monotonic = monotonic[np.argsort(~model.is_categorical_, kind="stable")]
    model._n_features, model._loss = shape[1], model._get_loss(sample_weight=weights)
    is_large = shape[0] > _MOST_ROWS_WITHOUT_STOPPING
    model.do_early_stopping_ = is_large if model.early_stopping == "auto" else model.early_stopping
    model._use_validation_data = model.validation_fraction is not None
    return model._random_seed, monotonic


def loss(model: Any) -> Any:
    return model._loss


def new_mapper(model: Any, categories: Any) -> Any:
    threads = {MAPPER_THREADS: gradient_boosting._openmp_effective_n_threads()}
    columns = {"is_categorical": model._is_categorical_remapped, "known_categories": categories}
    model._bin_mapper = binning._BinMapper(
        model.max_bins + 1, random_state=model._random_seed, **columns, **threads
    )
    return model._bin_mapper


def sample_for_bins(mapper: Any, rows: int, weights: Any) -> tuple[Any, dict[str, Any]]:
    """The rows that the thresholds come from, and the options of `find_thresholds`."""
    if rows <= mapper.subsample:
        return slice(None), {"sample_weight": weights} if _WEIGHS_BINS else {}
    shares = weights / weights.sum() if _WEIGHS_BINS and weights is not None else None
    return check_random_state(mapper.random_state).choice(rows, mapper.subsample, _WEIGHS_BINS, shares), {}


def find_thresholds(column: Any, bins: int, **options: Any) -> Any:
    """Stock's own step, beneath the seam."""
    return inspect.unwrap(binning._find_binning_thresholds)(column, bins, **options)


def known_categories(mapper: Any, column: int) -> Any:
    return None if mapper.known_categories is None else mapper.known_categories[column]


def set_thresholds(mapper: Any, thresholds: list[Any]) -> None:
    given = np.zeros(len(thresholds)) if mapper.is_categorical is None else mapper.is_categorical
    mapper.is_categorical_ = np.asarray(given, np.uint8)
    mapper.missing_values_bin_idx_, mapper.bin_thresholds_ = mapper.n_bins - 1, thresholds
    mapper.n_bins_non_missing_ = np.array([*map(len, thresholds)], np.uint32) + 1 - mapper.is_categorical_


def baseline(model: Any, y: Any, weights: Any) -> Any:
    """It also forgets an earlier fit's scores."""
    model._clear_state()
    model._baseline_prediction = model._loss.fit_intercept_only(y, weights).reshape(1, -1)
    return model._baseline_prediction[0]


def grower_options(model: Any, monotonic: Any) -> dict[str, Any]:
    """What the fit would give a `TreeGrower`."""
    mapper, shared = (
        model._bin_mapper,
        ("max_leaf_nodes", "max_depth", "min_samples_leaf", "l2_regularization"),
    )
    return {name: getattr(model, name) for name in shared} | {
        "min_hessian_to_split": inspect.signature(TreeGrower).parameters["min_hessian_to_split"].default,
        "is_categorical": model._is_categorical_remapped,
        "monotonic_cst": monotonic,
        "n_bins_non_missing": mapper.n_bins_non_missing_,
        "n_bins": mapper.n_bins,
    }


def root_sums(model: Any, rows: int, first_feature: Any) -> tuple[float, float]:
    gradient, hessian = first_feature.sum(axis=1).tolist()
    return gradient, float(rows) if model._loss.constant_hessian else hessian


def derivatives(model: Any, y: Any, predictions: Any, weights: Any) -> tuple[Any, Any]:
    """In float32, with a column for each output."""
    outputs = [np.empty(predictions.shape, np.float32, "F") for _ in range(2)]
    model._loss.gradient_hessian(y, np.asfortranarray(predictions), weights, *outputs)
    return outputs[0], outputs[1]


def should_stop(model: Any, scores: list[float]) -> bool:
    return model._should_stop(scores)


def finish(model: Any, iterations: list[list[Any]], training: list[float], validation: Any = ()) -> None:
    vars(model).pop("_in_fit", None)  # which a fit that failed has left
    model._predictors, model._scorer = iterations, None
    model.train_score_, model.validation_score_ = np.array(training), np.array(validation)
