"""The logistic loss. A block of X is read for its scores, and again from the cache for its gradient."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.blas import blocks
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.logistic import LossSums


def _blocks(X: Array, model: Array) -> Iterator[tuple[slice, Array]]:
    if issparse(X):  # its slices would be copies
        return iter([(slice(None), X)])
    return ((rows, X[rows]) for rows in blocks.spans(len(X), X.shape[1] // 2 + 2 * model.shape[1]))


def _scores(block: Array, model: Array) -> Array:
    """A row for each class, in float64. Of two classes, the first is the one whose score is zero."""
    outputs = model.shape[1]
    scores = np.zeros((max(2, outputs), block.shape[0]))
    np.add(model[:-1].T.astype(block.dtype) @ block.T, model[-1, :, None], out=scores[-outputs:])
    return scores


def _add_pulled_back(total: Array, block: Array, slopes: Array, weights: Array | None) -> None:
    """Add the derivative by the model, from that by each row's scores."""
    slopes = slopes[-total.shape[1] :]
    if weights is not None:
        slopes *= weights
    total[:-1] += (slopes.astype(block.dtype, copy=False) @ block).T
    total[-1] += slopes.sum(axis=1)


@blocks.quietly
def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    value, gradient = 0.0, np.zeros(model.shape)
    for rows, block in _blocks(X, model):
        scores, factors = _scores(block, model), None if weights is None else weights[rows]
        truth = labels[rows].astype(np.intp) * block.shape[0] + np.arange(block.shape[0])
        own = scores.take(truth)
        losses = blocks.softmax(scores) - own
        value += float(losses.sum() if factors is None else losses @ factors)
        scores.ravel()[truth] -= 1
        _add_pulled_back(gradient, block, scores, factors)
    return LossSums(blocks.finite(value), blocks.finite(gradient))


@blocks.quietly
def logistic_curvature(X: Array, weights: Array | None, model: Array, direction: Array) -> Array:
    total = np.zeros(model.shape)
    for rows, block in _blocks(X, model):
        shares, moves = _scores(block, model), _scores(block, direction)
        blocks.softmax(shares)
        moves -= (shares * moves).sum(axis=0)
        _add_pulled_back(total, block, shares * moves, None if weights is None else weights[rows])
    return total


# Stock's own loss is compiled and uses every thread, and is as fast for two classes even on one.
KERNELS = {"logistic_loss": Kernel(logistic_loss), "logistic_curvature": Kernel(logistic_curvature)}
