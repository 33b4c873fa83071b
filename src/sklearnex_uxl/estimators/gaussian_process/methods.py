"""The Gaussian processes. Stock's methods run, with our radial kernels and our gradients of the likelihoods.

The formulas are those of Rasmussen and Williams (2006), chapter 5.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.gaussian_process import covariances
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.pairwise import Measure
from sklearnex_uxl.stock import gaussian_process as stock

# With less noise than this share of the trace, a likelihood and its optimum hang on stock's rounding.
_LEAST_NOISE = 1e-10
_MOST_ERROR = 1e-9  # of a prediction, in deviations of the targets
_NOISELESS = "with so little noise, the answer hangs on how stock rounds its kernel"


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


def _folded_inverse(factor: Array, weight: float) -> Array:
    """`weight` times the inverse, from its lower factor, with the entries above the diagonal moved below.

    Its sum against a symmetric matrix is the same.
    """
    inverse = lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    inverse *= 2 * weight
    inverse.flat[:: len(inverse) + 1] /= 2
    return inverse


def _regression(
    step: Callable[..., Any], model: Any, theta: Any, eval_gradient: bool, clone_kernel: bool
) -> Any:
    if theta is None or not eval_gradient:
        return step(model, theta, eval_gradient, clone_kernel)
    kernel, X, state = _at(model, theta, clone_kernel), model.X_train_, current_call().state
    if not _is_noisy(kernel, X, model.alpha):
        if "has_begun" not in state:
            raise Declined(_NOISELESS)
        return step(model, theta, eval_gradient, clone_kernel)
    found, rows, state["has_begun"] = covariances.covariance(kernel, X), len(X), True
    factor, failed = lapack.dpotrf(found.matrix(rows, model.alpha).T, lower=True, overwrite_a=True)
    if failed:
        return step(model, theta, eval_gradient, clone_kernel)
    y = model.y_train_.reshape(rows, -1).astype(np.float64)
    weights, outputs = lapack.dpotrs(factor, y, lower=True)[0], y.shape[1]
    spread = np.log(factor.diagonal()).sum() + rows / 2 * np.log(2 * np.pi)
    pulls = _folded_inverse(factor, -outputs / 2)
    pulls = blas.dgemm(0.5, weights, weights, 1.0, pulls, trans_b=True, overwrite_c=True)
    return -np.vdot(y, weights) / 2 - outputs * spread, np.array(found.gradient(pulls.T))


def _classification(
    step: Callable[..., Any], model: Any, theta: Any, eval_gradient: bool, clone_kernel: bool
) -> Any:
    if theta is None or not eval_gradient:
        return step(model, theta, eval_gradient, clone_kernel)
    found = covariances.covariance(_at(model, theta, clone_kernel), model.X_train_)
    K = found.matrix(len(model.X_train_))
    likelihood, shares, roots, factor, weights = stock.laplace_mode(model, K)
    pulls = _folded_inverse(np.asfortranarray(factor), 1.0)
    # How the likelihood moves with the mode, and through the mode with the kernel.
    slopes = (1 - pulls.diagonal()) * (shares - 0.5)
    pulls *= roots
    pulls *= roots[:, None] * -0.5
    moved = K @ slopes
    slopes += pulls @ moved + moved @ pulls
    left, right = np.column_stack([weights / 2, slopes]), np.column_stack([weights, model.y_train_ - shares])
    pulls = blas.dgemm(1.0, left, right, 1.0, pulls, trans_b=True, overwrite_c=True)
    return likelihood, np.array(found.gradient(pulls.T))


def _radial(step: Callable[..., Any], kernel: Any, X: Any, Y: Any, eval_gradient: bool) -> Any:
    if Y is None or eval_gradient or not covariances.is_radial(kernel):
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
