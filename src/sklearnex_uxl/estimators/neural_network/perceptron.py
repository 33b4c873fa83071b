"""MLPClassifier and MLPRegressor. Stock's loop runs, with each batch's step replaced.

Training magnifies any rounding, so the products are the same calls of BLAS, and the passes between them
round as NumPy's do. The weights are stock's to the last bit, and the losses to rounding.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.neural_network import MLPClassifier, MLPRegressor

from sklearnex_uxl.data.spec import MATRICES, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.networks import Gradient, Passes, perceptron_passes
from sklearnex_uxl.stock import networks as stock

_SCALARS = {
    stock.AdamOptimizer: ("beta_1", "beta_2", "epsilon"),
    stock.SGDOptimizer: ("momentum", "learning_rate"),
}
_STATE = {stock.AdamOptimizer: ("ms", "vs"), stock.SGDOptimizer: ("velocities",)}


def _check(model: Any, X: Any, y: Any, sample_weight: Any = None, classes: Any = None) -> Task:
    if model.solver == "lbfgs":
        raise Declined("with lbfgs the work is large matrix products, which are BLAS's")
    return task("perceptron_passes", X)


def _prepare(model: Any, X: Any, y: Array, total: Any) -> Passes:
    """Once for a fit. The optimiser's state gets the dtype that stock's first step would give it."""
    optimiser, parameters = stock.optimiser(model), model.coefs_ + model.intercepts_
    dtype = np.result_type(X.dtype, y.dtype)
    if type(optimiser) not in _STATE or dtype not in (np.float32, np.float64):
        raise Declined("the optimiser or the type of y is not supported")
    state = [getattr(optimiser, name) for name in _STATE[type(optimiser)]]
    is_plain = all(
        type(each) is np.ndarray and each.flags.carray for own in (parameters, *state) for each in own
    )
    shapes = [each.shape for each in parameters]
    if (
        not is_plain
        or not np.array_equal(model.n_layers_, len(model.coefs_) + 1)
        or any([each.shape for each in own] != shapes for own in state)
    ):
        raise Declined("the weights or the optimiser's state have been replaced")
    if any(each.dtype != X.dtype for each in parameters):
        raise Declined("the dtype of X is not that of the model")
    dtypes = [dtype] * len(model.coefs_) + [(np.ones(1, dtype) / total).dtype] * len(model.intercepts_)
    pairs = (pair for own in state for pair in zip(own, dtypes, strict=True))
    if any(each.dtype != wanted and (each.dtype != X.dtype or each.any()) for each, wanted in pairs):
        raise Declined("the dtype of y or of the weights is not that of the batches before")
    scalars = [type(getattr(optimiser, name)) for name in _SCALARS[type(optimiser)]]
    if not {*scalars} <= {float, int, *[np.float64] * (dtype == np.float64)}:
        raise Declined("NumPy scalars among the parameters would change the dtype of the optimiser's state")
    for own in state:
        own[:] = map(np.ndarray.astype, own, dtypes)
    passes = perceptron_passes(X)
    current_call().cleanup.enter_context(np.errstate(over="ignore", invalid="ignore"))
    return passes


def _forward(model: Any, passes: Passes, X: Any) -> list[Array]:
    layers = [X]
    for coefficients, intercepts in zip(model.coefs_, model.intercepts_, strict=True):
        activation = model.activation if len(layers) < len(model.coefs_) else model.out_activation_
        layers.append(np.ascontiguousarray(layers[-1] @ coefficients))
        passes.add_intercepts(layers[-1], intercepts, activation == "relu")
        if activation != "relu":
            stock.ACTIVATIONS[activation](layers[-1])
    return layers


def _loss(model: Any, y: Array, outputs: Array, deltas: Array) -> float:
    if model.out_activation_ == "identity":
        return float(np.vdot(deltas, deltas)) / (2 * deltas.size)
    floor = np.finfo(outputs.dtype).eps
    right = outputs[y] if model.out_activation_ == "softmax" else np.where(y, outputs, 1 - outputs)
    return -float(np.log(np.minimum(np.maximum(right, floor), 1 - floor), dtype=np.float64).sum()) / len(y)


def _rows(step: Callable[..., Any], X: Any, indices: Any, *, axis: Any) -> Any:
    """Stock asks every library whether a batch is its own."""
    if type(X) is np.ndarray and type(indices) is np.ndarray and indices.dtype == np.intp and axis == 0:
        return X.take(indices, axis=0) if X.flags.c_contiguous else X[indices]
    return step(X, indices, axis=axis)


def _gradient(sums: Array, coefficients: Array, alpha: Any, total: Any) -> Gradient:
    if isinstance(total, int) or total.dtype == sums.dtype:
        return Gradient(sums, alpha, float(total))
    sums += alpha * coefficients
    return Gradient(np.divide(sums, total, out=sums), 0.0, 1.0)


def _backpropagate(model: Any, X: Any, y: Array, *rest: Any) -> tuple[Any, list[Gradient], list[Gradient]]:
    weights, state = stock.batch_weights(rest), current_call().state
    progress.reached(model.n_iter_, model.max_iter, "epochs")
    total = len(y) if weights is None else weights.sum()
    passes = state.get("passes") or state.setdefault("passes", _prepare(model, X, y, total))
    layers = _forward(model, passes, X)
    outputs = layers.pop()
    deltas, squares = outputs - y, sum(map(np.vdot, model.coefs_, model.coefs_))
    if weights is None and "loss_type" in state and model.loss != "poisson":
        loss = state["loss_type"](_loss(model, y, outputs, deltas))
    else:
        state["loss_type"] = type(loss := stock.loss(model, y, outputs, weights))
    loss += 0.5 * model.alpha * squares / total
    if weights is not None:
        deltas *= weights[:, None]
    of_coefficients, of_intercepts, sums = [], [], None
    for coefficients in reversed(model.coefs_):
        inputs = layers.pop()
        of_coefficients.append(_gradient(inputs.T @ deltas, coefficients, model.alpha, total))
        # NumPy adds up a single column by pairs.
        sums = deltas.sum(axis=0) if sums is None or len(sums) == 1 else sums
        of_intercepts.append(Gradient(sums / total, 0.0, 1.0))
        if layers:
            deltas, sums = deltas @ coefficients.T, None
            if model.activation == "relu":
                sums = passes.rectify_deltas(inputs, deltas)
            else:
                stock.DERIVATIVES[model.activation](inputs, deltas)
    return loss, of_coefficients[::-1], of_intercepts[::-1]


def _update(optimiser: Any, parameters: list[Array], gradients: list[Gradient]) -> None:
    passes: Passes = current_call().state["passes"]
    if type(optimiser) is stock.SGDOptimizer:
        rule = float(optimiser.learning_rate), float(optimiser.momentum), bool(optimiser.nesterov)
        for each in zip(parameters, gradients, optimiser.velocities, strict=True):
            passes.momentum(*each, *rule)
        return
    optimiser.t += 1
    decays = float(optimiser.beta_1), float(optimiser.beta_2), float(optimiser.epsilon)
    first, second = (1 - beta**optimiser.t for beta in (optimiser.beta_1, optimiser.beta_2))
    optimiser.learning_rate = optimiser.learning_rate_init * np.sqrt(second) / first
    for values, gradient, means, squares in zip(
        parameters, gradients, optimiser.ms, optimiser.vs, strict=True
    ):
        passes.adam(values, gradient, means, squares, optimiser.learning_rate, decays)


_SEAMS = (
    Seam(stock.BACKPROPAGATION, _backpropagate),
    Seam(stock.UPDATE, _update),
    Seam(stock.INDEXING, _rows, wraps=True),
)

OVERRIDES = tuple(
    Override(subject, method, _check, seams=_SEAMS, accepts=MATRICES)
    for subject in (MLPClassifier, MLPRegressor)
    for method in ("fit", "partial_fit")
)
