"""The steps of the Gaussian processes."""

from __future__ import annotations

from typing import Any

from sklearn.gaussian_process.kernels import _check_length_scale as length_scales

__all__ = ["length_scales"]

_PACKAGE = "sklearn.gaussian_process"
REGRESSION_LIKELIHOOD = f"{_PACKAGE}._gpr:GaussianProcessRegressor.log_marginal_likelihood"
CLASSIFICATION_LIKELIHOOD = f"{_PACKAGE}._gpc:_BinaryGaussianProcessClassifierLaplace.log_marginal_likelihood"
RADIAL_KERNELS = f"{_PACKAGE}.kernels:RBF.__call__", f"{_PACKAGE}.kernels:Matern.__call__"


def laplace_mode(model: Any, K: Any) -> tuple[Any, ...]:
    """The likelihood, the probabilities, the roots of their variances, a Cholesky factor, and K's weights."""
    likelihood, (probabilities, roots, factor, _, weights) = model._posterior_mode(K, return_temporaries=True)
    return likelihood, probabilities, roots, factor, weights
