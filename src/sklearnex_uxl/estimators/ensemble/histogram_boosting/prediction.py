"""Predictions of HistGradientBoosting. Stock validates and encodes X, and its loop over trees is replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NothingToAccelerate, Task
from sklearnex_uxl.operations.histograms import binned_values
from sklearnex_uxl.operations.stand_in import NeedsHost
from sklearnex_uxl.operations.trees import BOOSTED_NODE, boosted_sums
from sklearnex_uxl.stock import histograms as stock

if stock.PREDICTOR_RECORD_DTYPE != BOOSTED_NODE:
    raise ImportError("its histogram trees have another layout")


def check(model: Any, X: Any) -> Task:
    if stock.is_fitting(model):
        raise NothingToAccelerate("a fit's own scorer is predicting")
    if not (iterations := stock.predictors(model)):
        raise BadInput("the model is not fitted")
    return task("boosted_sums", X, trees=len(iterations) * len(iterations[0]))._replace(dtype="float64")


def _are_nodes(arrays: list[Array]) -> bool:
    record = stock.PREDICTOR_RECORD_DTYPE  # as a rule the very object, which spares comparing its fields
    return all(array.ndim == 1 and (array.dtype is record or array.dtype == record) for array in arrays)


def _are_sets(array: Any) -> bool:
    if not (isinstance(array, np.ndarray) and array.dtype == np.uint32 and array.shape[1:] == (8,)):
        return False
    return array.flags.c_contiguous and array.flags.aligned


def _preprocess(step: Callable[..., Array], model: Any, X: Any, *, reset: bool) -> Array:
    """An array on a device stays there, and in float32 if it is that."""
    if not isinstance(X, DeviceArray):
        return step(model, X, reset=reset)
    if stock.encodes_categories(model):
        raise NeedsHost("categories are encoded on the host")
    rows = inputs.query_matrix(X, model.n_features_in_)
    inputs.check_columns(model, X)
    return rows


def _add_trees(
    model: Any, X: Array, predictors: list[list[Any]], raw_predictions: Array, is_binned: bool, n_threads: int
) -> None:
    is_on_device = isinstance(X, DeviceArray)
    if is_binned or not (is_on_device or (isinstance(X, np.ndarray) and X.dtype == np.float64)):
        raise Declined("X is binned, or not an array of float64")
    trees = [tree for iteration in predictors for tree in iteration]
    is_regular = all(len(iteration) == raw_predictions.shape[1] for iteration in predictors)
    if not is_regular or set(map(type, trees)) != {stock.TreePredictor}:
        raise Declined("the model holds trees of another kind")
    known = stock.known_categories(model)
    sets = [] if known is None else [tree.raw_left_cat_bitsets for tree in trees]
    nodes = [np.ascontiguousarray(tree.nodes) for tree in trees]
    # The kernel takes these by the size of an item alone.
    if not (_are_nodes(nodes) and all(map(_are_sets, sets)) and raw_predictions.dtype == np.float64):
        raise Declined("a tree's arrays, or the baseline prediction, have another type or shape")
    rows = X if is_on_device else np.require(X, None, ("A", "E"))
    sums = boosted_sums(rows, nodes, sets, known, raw_predictions)
    if sums is not raw_predictions:
        raw_predictions[...] = sums


def _predict_binned(
    step: Callable[..., Array], tree: Any, X: Array, missing_bin: int, n_threads: int
) -> Array:
    nodes, sets = np.ascontiguousarray(tree.nodes), tree.binned_left_cat_bitsets
    if not (_are_nodes([nodes]) and _are_sets(sets)):
        return step(tree, X, missing_bin, n_threads)
    return binned_values(X, nodes, sets, missing_bin)


SEAMS = (Seam(stock.PREDICT, _add_trees), Seam(stock.PREPROCESS, _preprocess, wraps=True))
# For the validation rows, and the earlier trees of a warm start.
FIT_SEAMS = (Seam(stock.PREDICT_BINNED, _predict_binned, wraps=True),)
