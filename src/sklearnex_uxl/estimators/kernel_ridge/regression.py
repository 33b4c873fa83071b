"""KernelRidge. Stock's methods run, with our kernel matrix, which LAPACK then factorises where it lies."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve
from sklearn.kernel_ridge import KernelRidge

from sklearnex_uxl.data.spec import MATRICES
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import kernel_matrices
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.stock import kernel_methods as stock

# Rounding the kernel moves the dual coefficients by up to this share of their size.
_MOST_NOISE = {"float64": 1e-7, "float32": 1e-3}


class _NotDefinite(Exception):
    """The matrix is overwritten by then, so the whole fit must start again."""


def _task(model: Any, X: Any, Y: Any) -> Task:
    options = {"gamma": model.gamma, "degree": model.degree, "coef0": model.coef0}
    found = kernel_matrices.kernel_task(X, Y, model.kernel, options)
    if not np.min(model.alpha) * _MOST_NOISE[found.dtype] >= np.finfo(found.dtype).eps:
        raise Declined("with so small an alpha, the answer depends on how stock rounds its kernel")
    return found


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    return _task(model, X, None)


def _check_predict(model: Any, X: Any) -> Task:
    return _task(model, X, model.X_fit_)


def _solve(
    step: Callable[..., Array], K: Array, y: Array, alpha: Array, sample_weight: Any, **rest: Any
) -> Array:
    """In place, where the penalty is sure to leave the matrix definite and well conditioned."""
    model, dtype = current_call().estimator, np.result_type(K, y)
    is_definite = model.kernel != "sigmoid" and (model.coef0 >= 0 or not model.kernel.startswith("poly"))
    weights = np.ones(len(K)) if sample_weight is None else np.broadcast_to(sample_weight, len(K))
    noise = float(weights @ K.diagonal()) * max(np.finfo(K.dtype).eps, 100 * np.finfo(dtype).eps)
    if not (is_definite and alpha.shape == (1,) and alpha[0] > 2 * noise and weights.min() > 0):
        return step(K, y, alpha, sample_weight=sample_weight, **rest)
    if y.dtype.kind != "f" or (sample_weight is not None and dtype != np.float64):
        return step(K, y, alpha, sample_weight=sample_weight, **rest)
    # Weighting the rows comes to the same as dividing their penalties.
    K.flat[:: len(K) + 1] += alpha[0] / weights
    try:
        factor = cho_factor(K.astype(dtype, copy=False).T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:  # duplicate entries of a sparse X give stock's kernel the wrong norms
        raise _NotDefinite from None
    return np.ascontiguousarray(cho_solve(factor, y, check_finite=False))


def _fit(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Any:
    try:
        return current_call().as_stock()
    except _NotDefinite:
        raise Declined("the kernel is not positive definite") from None


_SOLVE = Seam(stock.DUAL_SOLVE, _solve, wraps=True)

OVERRIDES = (
    Override(KernelRidge, "fit", _check_fit, _fit, seams=(kernel_matrices.SEAM, _SOLVE), accepts=MATRICES),
    Override(
        KernelRidge,
        "predict",
        _check_predict,
        seams=(kernel_matrices.SEAM,),
        entry_methods=("score",),
        accepts=MATRICES,
    ),
)
