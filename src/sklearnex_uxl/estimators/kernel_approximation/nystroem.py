"""Nystroem. The basis's kernel is symmetric, so its eigendecomposition stands in for stock's SVD."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import eigh, lapack
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.utils import assert_all_finite

from sklearnex_uxl.data.spec import MATRICES, shape_of
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, kernel_matrices
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.stock import kernel_methods as stock

_LEAST_VALUE = 1e-12  # to which stock raises the singular values
# With an eigenvalue below this share of the trace, rounding shows in the inverse root.
_LEAST_SHARE = {"float64": 1e-9, "float32": 1e-6}


def _options(model: Any) -> dict[str, Any]:
    given = {name: getattr(model, name) for name in ("gamma", "coef0", "degree")}
    return {
        **(model.kernel_params or {}),
        **{name: value for name, value in given.items() if value is not None},
    }


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    if model.n_components > shape_of(X)[0]:
        raise Declined("there are more components than rows")
    found = kernel_matrices.kernel_task(X, None, model.kernel, _options(model))
    return found._replace(
        rows=int(model.n_components), traits={**found.traits, "others": int(model.n_components)}
    )


def _check_transform(model: Any, X: Any) -> Task:
    found = kernel_matrices.kernel_task(X, model.components_, model.kernel, _options(model))
    if (
        found.dtype == "float32"
        and np.abs(model.normalization_.diagonal()).max() > _LEAST_SHARE["float32"] ** -0.4
    ):
        raise Declined("the basis is nearly dependent, so the features depend on how stock rounds its kernel")
    return found


def _is_well_conditioned(kernel: Array) -> bool:
    shifted = kernel.astype(np.float64)
    shifted.flat[:: len(kernel) + 1] -= max(_LEAST_SHARE[kernel.dtype.name] * shifted.trace(), _LEAST_VALUE)
    return bool(np.isfinite(shifted).all()) and not lapack.dpotrf(shifted.T, overwrite_a=True, clean=False)[1]


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    X = inputs.unconverted_matrix(model, X, accept_sparse="csr")
    with inputs.validating():
        assert_all_finite(X)
    chosen = inputs.random_source(model.random_state).permutation(X.shape[0])[: model.n_components]
    given = {
        "metric": model.kernel,
        "filter_params": True,
        "n_jobs": model.n_jobs,
        **stock.nystroem_options(model),
    }
    kernel = pairwise_kernels(X[chosen], **given)
    if _is_well_conditioned(kernel):
        values, vectors = eigh(
            kernel.astype(np.float64).T, overwrite_a=True, check_finite=False, driver="evd"
        )
        vectors = (vectors * values**-0.25).astype(kernel.dtype, copy=False)
        model.normalization_ = vectors @ vectors.T
    else:
        with current_call().suspending_patches():
            left, values, right = stock.svd(pairwise_kernels(X[chosen], **given))
        model.normalization_ = left / np.sqrt(values.clip(_LEAST_VALUE)) @ right
    model.components_, model.component_indices_ = X[chosen], chosen.astype(stock.INDEX_TYPE)
    stock.set_output_width(model, model.n_components)
    return model


_SEAMS = (kernel_matrices.SEAM,)

OVERRIDES = (
    Override(Nystroem, "fit", _check_fit, _fit, _SEAMS, accepts=MATRICES),
    Override(Nystroem, "transform", _check_transform, seams=_SEAMS, accepts=MATRICES),
)
