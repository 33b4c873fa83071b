"""Predictions of HistGradientBoosting. Stock validates and encodes X, and its loop over trees is replaced."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl._operations.trees import BOOSTED_NODE, boosted_sums
from sklearnex_uxl._stock import ensembles as stock

if stock.PREDICTOR_RECORD_DTYPE != BOOSTED_NODE:
    raise ImportError("its histogram trees have another layout")

# Set by `python -m benchmarks.sweep -k HistGradientBoosting`. The last two apply below FEW_TREES.
FEW_TREES = 20
FEWEST_ROWS = 500
MOST_COLUMNS_PER_TREE = 32  # of column-major X


def _check_query(model: Any, X: Any) -> Task:
    rows, columns = shape_of(X)
    if not (iterations := stock.predictors(model)):
        raise BadInput("the model is not fitted")
    trees = len(iterations) * len(iterations[0])
    worth(trees >= FEW_TREES or rows >= FEWEST_ROWS)
    found = task("boosted_sums", X)
    worth(
        trees >= FEW_TREES or found.layout != "F" or columns <= MOST_COLUMNS_PER_TREE * trees,
        "a few trees on many columns wait for memory, as stock's do",
    )
    return found._replace(dtype="float64")


def _are_nodes(arrays: list[Array]) -> bool:
    record = stock.PREDICTOR_RECORD_DTYPE  # as a rule the very object, which spares comparing its fields
    return all(array.ndim == 1 and (array.dtype is record or array.dtype == record) for array in arrays)


def _are_sets(array: Any) -> bool:
    if not (isinstance(array, np.ndarray) and array.dtype == np.uint32 and array.shape[1:] == (8,)):
        return False
    return array.flags.c_contiguous and array.flags.aligned


def _add_trees(
    model: Any, X: Array, predictors: list[list[Any]], raw_predictions: Array, is_binned: bool, n_threads: int
) -> None:
    if is_binned or not isinstance(X, np.ndarray) or X.dtype != np.float64:
        raise Declined("X is binned, or not an array of float64")
    trees = [tree for iteration in predictors for tree in iteration]
    is_regular = all(len(iteration) == raw_predictions.shape[1] for iteration in predictors)
    if not is_regular or not stock.are_plain_predictors(trees):
        raise Declined("the model holds trees of another kind")
    known = stock.known_categories(model)
    sets = [] if known is None else [tree.raw_left_cat_bitsets for tree in trees]
    nodes = [np.ascontiguousarray(tree.nodes) for tree in trees]
    # The kernel takes these by the size of an item alone.
    if not (_are_nodes(nodes) and all(map(_are_sets, sets)) and raw_predictions.dtype == np.float64):
        raise Declined("a tree's arrays, or the baseline prediction, have another type or shape")
    sums = boosted_sums(np.require(X, None, ("A", "E")), nodes, sets, known, raw_predictions)
    if sums is not raw_predictions:
        raw_predictions[...] = sums


_SEAMS = (Seam(stock.HISTOGRAM_PREDICT, _add_trees),)

OVERRIDES = (
    *(
        Override(subject, "predict", _check_query, seams=_SEAMS, serves=("score",))
        for subject in (HistGradientBoostingClassifier, HistGradientBoostingRegressor)
    ),
    *(
        Override(HistGradientBoostingClassifier, method, _check_query, seams=_SEAMS)
        for method in ("predict_proba", "decision_function")
    ),
)
