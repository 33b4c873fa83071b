"""The logistic loss. Products have the precision of X, and everything after them that of sums."""

from __future__ import annotations

import math

import numpy as np

from sklearnex_uxl.devices.workspace import Products, Workspace, on_device, plain_products
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, dense_only
from sklearnex_uxl.operations.logistic import LossSums


def _scores(space: Workspace, block: Array, model: Array, products: Products = plain_products) -> Array:
    """A column for each class. Of two, the first is the one whose score is zero."""
    xp = space.xp
    scores = xp.astype(products(block, xp.astype(model[:-1, :], block.dtype).T), space.wide) + model[-1, :]
    return _with_first_class(space, scores)


def _with_first_class(space: Workspace, scores: Array) -> Array:
    return scores if scores.shape[1] > 1 else space.xp.concat([space.xp.zeros_like(scores), scores], axis=1)


def log_softmax(space: Workspace, scores: Array) -> tuple[Array, Array]:
    """The logarithms of each row's shares, and of the total that they are shares of."""
    xp = space.xp
    highest = xp.max(scores, axis=1, keepdims=True)
    below = scores - highest
    rest = xp.log(xp.sum(xp.exp(below), axis=1, keepdims=True))
    return below - rest, (highest + rest)[:, 0]


def _pulled_back(space: Workspace, block: Array, slopes: Array, outputs: int) -> Array:
    """The derivative by the model, from that by each row's scores."""
    xp, slopes = space.xp, slopes[:, -outputs:]
    return xp.concat(
        [space.over_rows(block, xp.astype(slopes, block.dtype)), xp.sum(slopes, axis=0, keepdims=True)]
    )


def _weighted(space: Workspace, values: Array, weights: Array | None, rows: slice) -> Array:
    return values if weights is None else values * space.part(weights, rows, space.wide)[:, None]


def _blocks(space: Workspace, X: Array, model: Array) -> list[slice]:
    return list(space.blocks(len(X), 8 * X.shape[1] + 64 * (model.shape[1] + 1)))


@on_device
def logistic_loss(
    space: Workspace,
    X: Array,
    labels: Array,
    weights: Array | None,
    model: Array,
    products: Products = plain_products,
) -> LossSums:
    xp, there, value, gradient = space.xp, space.doubles(model), 0.0, np.zeros(model.shape)
    classes = space.doubles(np.arange(max(2, model.shape[1])))
    for rows in _blocks(space, X, model):
        block = space.part(X, rows, space.exact(X.dtype))
        logs = log_softmax(space, _scores(space, block, there, products))[0]
        truth = xp.astype(space.part(labels, rows, space.wide)[:, None] == classes, space.wide)
        slopes = _weighted(space, xp.exp(logs) - truth, weights, rows)
        gradient += space.get(_pulled_back(space, block, slopes, model.shape[1]))
        value -= float(xp.sum(_weighted(space, logs * truth, weights, rows)))
    if not (math.isfinite(value) and np.isfinite(gradient).all()):
        raise NotFinite
    return LossSums(value, gradient)


@on_device
def logistic_curvature(
    space: Workspace, X: Array, weights: Array | None, model: Array, direction: Array
) -> Array:
    xp, there, along, total = space.xp, space.doubles(model), space.doubles(direction), np.zeros(model.shape)
    for rows in _blocks(space, X, model):
        block = space.part(X, rows, space.exact(X.dtype))
        shares, moves = (
            xp.exp(log_softmax(space, _scores(space, block, there))[0]),
            _scores(space, block, along),
        )
        slopes = shares * (moves - xp.sum(shares * moves, axis=1, keepdims=True))
        total += space.get(
            _pulled_back(space, block, _weighted(space, slopes, weights, rows), model.shape[1])
        )
    return total


@on_device
def class_probabilities(space: Workspace, scores: Array) -> Array:
    def shares(rows: slice) -> Array:
        return space.xp.exp(
            log_softmax(space, _with_first_class(space, space.part(scores, rows, space.wide)))[0]
        )

    return space.gather(scores, map(shares, space.blocks(len(scores), 64 * scores.shape[1])), scores.dtype)


@on_device
def best_classes(space: Workspace, scores: Array) -> Array:
    spans = space.blocks(len(scores), 16 * scores.shape[1])
    return space.gather(
        scores, (space.xp.argmax(space.part(scores, rows), axis=1) for rows in spans), np.int64
    )


KERNELS = {
    "logistic_loss": Kernel(logistic_loss, dense_only),
    "logistic_curvature": Kernel(logistic_curvature, dense_only),
    "best_classes": Kernel(best_classes),
    "class_probabilities": Kernel(class_probabilities),
}
