"""The Gaussian processes. Stock's methods run, with our radial kernels and our likelihoods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.call import current_call, require_gain
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.dispatch.threads import blas_at_most
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.gaussian_process import covariances, likelihoods
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.pairwise import Measure
from sklearnex_uxl.stock import gaussian_process as stock

# With less noise than this share of the trace, a likelihood and its optimum hang on stock's rounding.
_LEAST_NOISE = 1e-10
_MOST_ERROR = 1e-9  # of a prediction, in deviations of the targets
_MOST_ROWS_ON_ONE_THREAD = 1_000  # up to which BLAS's threads cost more in waiting than they save
_NOISELESS = "with so little noise, the answer depends on how stock rounds its kernel"


def _task(kernel: Any, X: Any, others: int) -> Task:
    if not covariances.has_radial_part(kernel):
        raise Declined("the kernel has no RBF or Matern part")
    found = task("pair_matrix", X, others=others, measure=Measure("squares"), symmetric=False)
    return inputs.on_host(found)._replace(dtype="float64")


def _check_fit(model: Any, X: Any, y: Any) -> Task:
    if model.optimizer is None or model.kernel is None or not model.kernel.n_dims:
        raise Declined("with no hyperparameter to choose, the work is one factorisation, which is LAPACK's")
    return _task(model.kernel, X, shape_of(X)[0])


def _check_regression(model: Any, X: Any, return_std: bool = False, return_cov: bool = False) -> Task:
    if not hasattr(model, "X_train_"):
        raise Declined("the model predicts from its prior")
    if return_cov:
        raise Declined("the covariance is one large solve, which is LAPACK's")
    require_gain("GaussianProcessRegressor.predict", X, others=len(model.alpha_))  # before reading the model
    scale = np.abs(model.y_train_).max() / model.kernel_.diag(model.X_train_[:1])[0]
    if not np.abs(model.alpha_).max() * np.finfo(float).eps * len(model.alpha_) ** 0.5 <= _MOST_ERROR * scale:
        raise Declined(_NOISELESS)
    return _task(model.kernel_, X, len(model.alpha_))


def _check_classification(model: Any, X: Any) -> Task:
    first = getattr(model.base_estimator_, "estimators_", [model.base_estimator_])[0]
    return _task(first.kernel_, X, len(first.X_train_))


def _at(model: Any, theta: Array, clone_kernel: bool) -> Any:
    kernel = model.kernel_.clone_with_theta(theta) if clone_kernel else model.kernel_
    kernel.theta = theta
    return kernel


def _is_noisy(kernel: Any, X: Array, alpha: Any) -> bool:
    """White noise is on a kernel's diagonal, but not in its value between two equal rows."""
    variances = kernel.diag(X)
    return bool(variances[0] - kernel(X[:1], X[:1])[0, 0] + np.min(alpha) > _LEAST_NOISE * variances.sum())


def _covariance(kernel: Any, X: Array) -> covariances.Covariance:
    if X.dtype.kind == "f" and X.dtype.itemsize > 8:  # on Windows and Apple's CPUs, longdouble is float64
        raise Declined("stock computes in the extended precision of X")
    call = current_call()
    if len(X) <= _MOST_ROWS_ON_ONE_THREAD and "has_begun" not in call.state:
        call.cleanup.enter_context(blas_at_most(1))
    call.state["has_begun"] = True
    return covariances.covariance(kernel, X)


def _regression(
    step: Callable[..., Any], model: Any, theta: Any, eval_gradient: bool, clone_kernel: bool
) -> Any:
    if theta is None or not eval_gradient:
        return step(model, theta, eval_gradient, clone_kernel)
    progress.advance("likelihoods")
    kernel, X, state = _at(model, theta, clone_kernel), model.X_train_, current_call().state
    if _is_noisy(kernel, X, model.alpha):
        if found := likelihoods.regression(_covariance(kernel, X), model.y_train_, model.alpha):
            return tuple(found)
    elif "has_begun" not in state:
        raise Declined(_NOISELESS)
    return step(model, theta, eval_gradient, clone_kernel)


def _classification(
    step: Callable[..., Any], model: Any, theta: Any, eval_gradient: bool, clone_kernel: bool
) -> Any:
    if theta is not None and eval_gradient:
        progress.advance("likelihoods")
        covariance, y = _covariance(_at(model, theta, clone_kernel), model.X_train_), model.y_train_
        before = getattr(model, "f_cached", ()) if model.warm_start else ()
        start = before if np.shape(before) == y.shape else np.zeros(len(y))
        if found := likelihoods.classification(covariance, y, start, model.max_iter_predict):
            model.f_cached = found[1]
            return tuple(found[0])
    return step(model, theta, eval_gradient, clone_kernel)


def _radial(step: Callable[..., Any], kernel: Any, X: Any, Y: Any, eval_gradient: bool) -> Any:
    is_plain = all(
        isinstance(each, np.ndarray) and each.dtype.char in "fdlq" and each.ndim == 2 for each in (X, Y)
    )
    if (
        not is_plain
        or X.shape[1] != Y.shape[1]
        or not len(Y)
        or eval_gradient
        or not covariances.is_radial(kernel)
    ):
        return step(kernel, X, Y, eval_gradient)
    return covariances.radial(kernel, covariances.scaled(kernel, X), covariances.scaled(kernel, Y))[0]


_RADIAL = tuple(Seam(target, _radial, wraps=True) for target in stock.RADIAL_KERNELS)
_REGRESSION = (Seam(stock.REGRESSION_LIKELIHOOD, _regression, wraps=True),)
_CLASSIFICATION = (Seam(stock.CLASSIFICATION_LIKELIHOOD, _classification, wraps=True),)

OVERRIDES = (
    Override(GaussianProcessRegressor, "fit", _check_fit, seams=_REGRESSION),
    Override(
        GaussianProcessRegressor,
        "predict",
        _check_regression,
        seams=_RADIAL,
        entry_methods=("score",),
        needs_all_rows=True,
    ),
    Override(GaussianProcessClassifier, "fit", _check_fit, seams=_CLASSIFICATION),
    Override(
        GaussianProcessClassifier, "predict", _check_classification, seams=_RADIAL, entry_methods=("score",)
    ),
)
