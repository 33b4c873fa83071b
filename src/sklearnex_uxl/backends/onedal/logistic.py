"""The logistic loss, on dense data without weights, from one read of X."""

from __future__ import annotations

import weakref

import numpy as np
from scipy.special import logsumexp

import onedal_bindings as dal
from sklearnex_uxl.backends.onedal.calling import call, finite
from sklearnex_uxl.operations.contract import Array, Declined, Kernel, Task, current_router, dense_only
from sklearnex_uxl.operations.logistic import LossSums

# oneDAL cuts a row's loss off a little above these, which would mislead a line search.
_MOST_LOSS = {"float32": 70.0, "float64": 640.0}


class _Watch:
    """Bounds every row's loss from the last model whose scores were taken, to spare most calls that pass."""

    def __init__(self, X: Array) -> None:
        self.X, self.rows = weakref.ref(X), None if X.flags.c_contiguous else np.ascontiguousarray(X)
        with np.errstate(over="ignore"):
            self._longest = float(np.sqrt(finite(np.einsum("ij,ij->i", X, X)).max() + 1))
        self._model: Array = 0.0
        self._worst = 0.0

    def exact_value(self, X: Array, labels: Array, model: Array) -> float | None:
        """The summed loss, or ``None`` if oneDAL's own is sure to be right."""
        step = model - self._model
        reach = np.linalg.norm(step - step.mean(axis=1, keepdims=True), axis=0).max()
        if self._worst + 2 * reach * self._longest < _MOST_LOSS[X.dtype.name]:
            return None
        scores = finite(call(dal.linear_predict, X, model[:-1].T, model[-1]))
        scores -= scores[np.arange(len(X)), labels.astype(np.intp), None]
        self._model, self._worst = model, float(scores.max())
        is_cut = self._worst >= _MOST_LOSS[X.dtype.name]
        return float(logsumexp(scores, axis=1).sum(dtype=np.float64)) if is_cut else None


def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    if weights is not None:
        raise Declined("oneDAL's log-loss has no weights")
    state = current_router().state
    if (watch := state.get(__name__)) is None or watch.X() is not X:
        watch = state[__name__] = _Watch(X)
    # oneDAL's binary loss is inexact from a score of about 16, and its softmax of two classes is not.
    X, outputs = X if watch.rows is None else watch.rows, model.shape[1]
    full = np.hstack([np.zeros_like(model), model]) if outputs == 1 else model.copy()
    value, gradient = call(dal.cross_entropy, X, labels, full[:-1].T, full[-1])
    exact = watch.exact_value(X, labels, full)
    total = finite(np.float64(value * len(X) if exact is None else exact))
    return LossSums(float(total), np.multiply(finite(gradient)[-outputs:].T, len(X), dtype=np.float64))


def _can_run(task: Task) -> str | None:
    return "weights are not supported" if task.traits.get("weighted") else dense_only(task)


KERNELS = {"logistic_loss": Kernel(logistic_loss, _can_run)}
