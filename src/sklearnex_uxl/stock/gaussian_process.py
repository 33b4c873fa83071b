"""The steps of the Gaussian processes."""

from __future__ import annotations

from sklearn.gaussian_process.kernels import _check_length_scale as length_scales

__all__ = ["length_scales"]

_PACKAGE = "sklearn.gaussian_process"
REGRESSION_LIKELIHOOD = f"{_PACKAGE}._gpr:GaussianProcessRegressor.log_marginal_likelihood"
CLASSIFICATION_LIKELIHOOD = f"{_PACKAGE}._gpc:_BinaryGaussianProcessClassifierLaplace.log_marginal_likelihood"
RADIAL_KERNELS = f"{_PACKAGE}.kernels:RBF.__call__", f"{_PACKAGE}.kernels:Matern.__call__"
