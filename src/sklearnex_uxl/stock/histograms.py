"""The private steps of histogram boosting, and how its binning and its sums differ between releases."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np
from sklearn._loss import loss as losses
from sklearn.ensemble._hist_gradient_boosting.common import ALMOST_INF, PREDICTOR_RECORD_DTYPE
from sklearn.ensemble._hist_gradient_boosting.grower import TreeGrower
from sklearn.ensemble._hist_gradient_boosting.predictor import TreePredictor

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["ALMOST_INF", "PREDICTOR_RECORD_DTYPE", "TreeGrower", "TreePredictor"]

_PACKAGE = "sklearn.ensemble._hist_gradient_boosting"
PREDICT = f"{_PACKAGE}.gradient_boosting:BaseHistGradientBoosting._predict_iterations"
PREPROCESS = f"{_PACKAGE}.gradient_boosting:BaseHistGradientBoosting._preprocess_X"
PREDICT_BINNED = f"{_PACKAGE}.predictor:TreePredictor.predict_binned"
FIT_BINS = f"{_PACKAGE}.binning:_BinMapper.fit"
THRESHOLDS = f"{_PACKAGE}.binning:_find_binning_thresholds"
MAP_TO_BINS = f"{_PACKAGE}.binning:_map_to_bins"
START_TREE = f"{_PACKAGE}.grower:TreeGrower.__init__"
GROW_TREE = f"{_PACKAGE}.grower:TreeGrower.grow"
MAKE_PREDICTOR = f"{_PACKAGE}.grower:TreeGrower.make_predictor"
ADD_LEAVES = f"{_PACKAGE}.gradient_boosting:_update_raw_predictions"
LOSS = "sklearn._loss.loss:BaseLoss.loss"
GRADIENT = "sklearn._loss.loss:BaseLoss.gradient"
GRADIENT_AND_HESSIAN = "sklearn._loss.loss:BaseLoss.gradient_hessian"

# Before 1.9 a threshold lies midway between two order statistics, and equal thresholds are kept.
INVERTS_THE_CDF = RELEASE >= (1, 9)
# Weighted values are sorted a second time, which moves equal ones, and so rounds the weights' sum anew.
SORTS_WEIGHTS_TWICE = RELEASE < (1, 10)
MAPPER_THREADS = "max_n_threads" if RELEASE >= (1, 10) else "n_threads"
SUMS_ROOT_BY_BINS = RELEASE >= (1, 7)
SUMS_IN_TWO = ADDS_MISSING_FIRST = RELEASE >= (1, 10)

_LOSSES = {
    losses.HalfSquaredError: "squared_error",
    losses.AbsoluteError: "absolute_error",
    losses.PinballLoss: "quantile",
    losses.HalfPoissonLoss: "poisson",
    losses.HalfGammaLoss: "gamma",
    losses.HalfBinomialLoss: "log_loss",
    losses.HalfMultinomialLoss: "log_loss",
}


def loss_of(model: Any, loss: Any) -> tuple[str, float] | None:
    """The name and quantile of a loss that the model made for itself."""
    is_own = isinstance(model.loss, str) and loss is model._loss and type(loss) in _LOSSES
    return (_LOSSES[type(loss)], getattr(loss.closs, "quantile", 0.0)) if is_own else None


def is_fitting(model: Any) -> bool:
    """Whether the model takes X to be binned, as it does when its fit calls a scorer."""
    return getattr(model, "_in_fit", False)


def searches_leaves(model: Any) -> bool:
    """Whether the fit sets each leaf's value anew, from the leaf's rows."""
    return not model._loss.differentiable


def thresholds(model: Any) -> list[Any]:
    return model._bin_mapper.bin_thresholds_


@contextmanager
def on_this_thread(mapper: Any) -> Iterator[None]:
    threads, vars(mapper)[MAPPER_THREADS] = vars(mapper)[MAPPER_THREADS], 1
    try:
        yield
    finally:
        vars(mapper)[MAPPER_THREADS] = threads


def root_sums(gradients: Any, hessians: Any, first_feature: Any, threads: int) -> tuple[float, float]:
    """The sums over all rows, given those in the first feature's bins. One hessian stands for all."""
    rows = len(gradients)
    if SUMS_ROOT_BY_BINS:
        gradient, hessian = first_feature.sum(axis=1).tolist()
        return gradient, float(hessians[0]) * rows if len(hessians) == 1 else hessian

    def by_thread(values: Any) -> float:
        parts = np.array_split(values, min(threads, rows))
        return sum(float(part.cumsum(dtype=np.float64)[-1]) for part in parts)

    return by_thread(gradients), float(hessians[0] * rows) if len(hessians) == 1 else by_thread(hessians)


def interactions(groups: list[set[int]], kept: tuple[int, ...], feature: int) -> tuple[Any, tuple[int, ...]]:
    """The features that are allowed below a split, and the groups that they come from."""
    node = SimpleNamespace(interaction_cst_indices=kept, split_info=SimpleNamespace(feature_idx=feature))
    allowed, groups_left = TreeGrower._compute_interactions(SimpleNamespace(interaction_cst=groups), node)
    return allowed, tuple(groups_left)


def drawn_features(source: np.random.Generator, allowed: Any, share: float) -> Any:
    count = max(1, math.ceil(share * len(allowed)))
    if RELEASE >= (1, 10):
        return np.sort(source.choice(allowed, count, replace=False))
    source.shuffle(is_drawn := np.arange(len(allowed)) < count)
    return allowed[is_drawn]


def predictor(nodes: Any, binned_sets: Any, sets: Any) -> Any:
    return TreePredictor(nodes.view(PREDICTOR_RECORD_DTYPE), binned_sets, sets)


def encodes_categories(model: Any) -> bool:
    return model._preprocessor is not None


def predictors(model: Any) -> list[list[Any]] | None:
    """The model's trees, by iteration."""
    return getattr(model, "_predictors", None)


def known_categories(model: Any) -> Any:
    """A bit set for each column, or ``None`` if no column is categorical."""
    if not model._bin_mapper.is_categorical_.any():
        return None
    sets, places = model._bin_mapper.make_known_categories_bitsets()
    return sets[places]
