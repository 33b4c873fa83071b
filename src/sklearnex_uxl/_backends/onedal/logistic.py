"""The binary logistic loss, on dense data without weights."""

from __future__ import annotations

import numpy as np

import onedal_bindings as dal
from sklearnex_uxl._backends.onedal.calling import because, call, dense_only, finite
from sklearnex_uxl._operations.contract import Array, Declined, Kernel, Task
from sklearnex_uxl._operations.logistic import LossSums


def logistic_loss(X: Array, labels: Array, weights: Array | None, model: Array) -> LossSums:
    if weights is not None or model.shape[1] > 1:
        raise Declined("oneDAL's log-loss is for two classes and no weights")
    gradient = finite(call(dal.log_loss, X, labels, model[:-1, 0], model[-1, 0]).gradient)
    # oneDAL's own value clips each row's loss, which misleads a line search.
    scores = finite(call(dal.linear_predict, X, model[:-1].T, model[-1]))[:, 0]
    value = np.logaddexp(0, scores * (1 - 2 * labels)).sum(dtype=np.float64)
    return LossSums(float(value), np.multiply(gradient[:, None], len(X), dtype=np.float64))


def _can_run(task: Task) -> str | None:
    return "weights are not supported" if task.traits.get("weighted") else dense_only(task)


# Set by `python -m benchmarks.sweep -k LogisticRegression.binary`.
_ONE_READ = because("the native kernel takes the loss and its gradient in one read, which is faster")

KERNELS = {"logistic_loss": Kernel(logistic_loss, _can_run, _ONE_READ)}
