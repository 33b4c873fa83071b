"""liblinear's training, for LinearSVC, LinearSVR and LogisticRegression. Stock prepares and warns."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators.sparsity import compacted
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.solvers import Margins, solve_margins
from sklearnex_uxl.stock import solvers as stock

# Stock skips zeros. Up to this share of other values, that is worth more than vectors.
_SPARSE_SHARE = 0.2
# Vectors gain nothing on so few. Summed in order, dense and sparse X then give the same bits, as in stock.
_FEW_VALUES = 4_000


def check(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    if getattr(model, "multi_class", None) == "crammer_singer":
        raise Declined("Crammer and Singer's formulation is not supported")
    return task("solve_margins", X, l1=getattr(model, "penalty", None) == "l1")._replace(dtype="float64")


def _train(
    X: Array,
    y: Array,
    is_sparse: bool,
    solver: int,
    tolerance: float,
    bias: float,
    C: float,
    class_weights: Array,
    most_steps: int,
    seed: int,
    epsilon: float,
    weights: Array,
) -> tuple[Array, Array]:
    order, costs = np.flatnonzero(weights > 0), np.full((1, 2), float(C))
    if len(class_weights):
        labels = y[order].astype(np.min_scalar_type(len(class_weights)))
        if not np.bincount(labels, minlength=len(class_weights)).all():
            raise Declined("a class has no row with weight")
        order = order[labels.argsort(kind="stable")]  # as the draws refer to them
        is_binary = len(class_weights) == 2
        costs = costs * (class_weights if is_binary else np.c_[np.ones(len(class_weights)), class_weights])
    with np.errstate(all="ignore"):
        extremes = np.outer(costs, [weights[order].min(initial=1), weights.max()])
    if not (len(order) and 1e-100 < extremes.min() <= extremes.max() < 1e100):
        raise Declined("a cost or weight is zero, or out of range")
    if not (tolerance > 0 and epsilon >= 0 and most_steps < 2**31):
        raise BadInput("a parameter is out of liblinear's range")
    X = compacted(X, _SPARSE_SHARE if X.size > _FEW_VALUES else 1)
    # `astype` would add up a sparse matrix's duplicates, which liblinear keeps apart.
    X = (
        type(X)((X.data.astype(float, copy=False), X.indices, X.indptr), X.shape)
        if issparse(X)
        else np.asarray(X, float)
    )
    settings = float(epsilon), max(float(bias), 0.0), float(tolerance), int(most_steps), int(seed)
    loss, method = stock.LIBLINEAR_SOLVERS[solver]
    coefficients, steps = solve_margins(
        X, y, np.maximum(weights, 0), order, Margins(loss, method, costs, *settings)
    )
    return np.asfortranarray(coefficients), steps


SEAMS = (Seam(stock.LIBLINEAR, _train),)
