"""NMF. Stock's methods run, with their start, stopping rules and log. The updates are replaced.

An update of H is one of H' for X', so both factors are kept with a row for each row or column of X.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.decomposition import NMF
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms

from sklearnex_uxl.data.spec import MATRICES, shape_of, task
from sklearnex_uxl.dispatch.call import current_call, objection
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.dispatch.threads import blas_at_most
from sklearnex_uxl.estimators.decomposition.sparse_sketch import Sketch
from sklearnex_uxl.estimators.sparsity import compacted
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.topics import factor_numerators, log_ratios, scale_factor, sweep_factor
from sklearnex_uxl.stock import topics as stock

_FLOOR = float(stock.NMF_FLOOR)
# Up to this share of values other than zero, dense X is quicker as a sparse matrix.
_SPARSE_SHARE = 0.1
_THREADED_GRAM = 2e7  # products, below which BLAS's one thread is as quick
# Rounding turns the vectors of squared singular values that are closer than this, beside the largest.
_LEAST_GAP = 1e-6
_LEAST_ERROR = 1e-5  # beside the terms whose difference it is


def _check(model: Any, X: Any, y: Any = None, **factors: Any) -> Task:
    if model.beta_loss not in ("frobenius", "kullback-leibler", 2, 1):
        raise Declined("only the Frobenius and Kullback-Leibler losses are supported")
    components = model.n_components if isinstance(model.n_components, int | np.integer) else shape_of(X)[1]
    return task(
        "factor_numerators", X, components=int(components), frobenius=model.beta_loss in ("frobenius", 2)
    )


def _start_svd(svd: Callable[..., Any], X: Array, count: int, **settings: Any) -> tuple[Array, Array, Array]:
    """For the nndsvd starts, which do not depend on the vectors' signs."""
    if (
        issparse(X)
        and X.dtype == np.float64
        and settings["n_iter"] == "auto"
        and not objection("nmf_start", X)
    ):
        source = settings["random_state"] = check_random_state(settings["random_state"])
        before = source.get_state(legacy=False)
        with suppress(Declined):
            sketch = Sketch(
                X, int(count), settings["n_oversamples"], stock.power_steps(count, X.shape), source
            )
            if sketch.least_gap > _LEAST_GAP:
                return sketch.vectors(0), sketch.values, np.asfortranarray(sketch.vectors(1)).T
        source.set_state(before)
    return svd(X, count, **settings)


def _as_kernels_read(X: Array, W: Array, F: Array) -> Array:
    """A call has one X, which comes as it is and transposed."""
    call = current_call()
    if not (W.flags.carray and X.dtype == W.dtype == F.dtype):
        raise Declined("a factor is read-only, not contiguous, or of another dtype than X")
    forms, key = call.state.setdefault("forms", {}), (X.shape, X.format if issparse(X) else X.strides)
    if key not in forms:
        forms[key] = X.tocsr() if issparse(X) else compacted(X, _SPARSE_SHARE)
        # BLAS's threads would spin on the cores that the updates need.
        call.cleanup.enter_context(blas_at_most(1))
    return forms[key]


def _numerators(X: Array, W: Array, F: Array, floor: float) -> Array:
    call, X = current_call(), _as_kernels_read(X, W, F)
    if floor or call.override.mutates:
        return factor_numerators(X, W, F, floor)
    if "numerators" not in call.state:  # a transform's never change
        call.state["numerators"] = factor_numerators(X, W, F, floor)
    return call.state["numerators"]


def _squares(F: Array) -> Array:
    if F.size * F.shape[1] < _THREADED_GRAM:
        return F.T @ F
    return factor_numerators(F.T, np.empty((F.shape[1],) * 2, F.dtype), F, 0.0)


def _gram(F: Array) -> Array:
    call = current_call()
    if call.override.mutates or "gram" not in call.state:
        call.state["gram"] = _squares(F)
    return call.state["gram"]


def _sweep(
    X: Array, W: Array, Ht: Array, l1_reg: float, l2_reg: float, shuffle: bool, random_state: Any
) -> float:
    progress.advance("updates", 2 * current_call().estimator.max_iter)
    numerators, gram = _numerators(X, W, Ht, 0.0), _gram(Ht) + l2_reg * np.eye(W.shape[1])
    order = random_state.permutation(len(gram)) if shuffle else np.arange(len(gram))
    return sweep_factor(W, numerators, gram, float(l1_reg), order)


def _sums(F: Array) -> Array:
    return np.ones(len(F), F.dtype) @ F


def _scale(X: Array, W: Array, F: Array, beta: float, offsets: Array, l2: float) -> None:
    progress.advance("updates", 2 * current_call().estimator.max_iter)
    numerators = _numerators(X, W, F, 0.0 if beta == 2 else _FLOOR)
    scale_factor(W, numerators, _gram(F) if beta == 2 else None, offsets, float(l2), _FLOOR)


def _scale_w(
    X: Array,
    W: Array,
    H: Array,
    beta_loss: float,
    l1_reg_W: float,
    l2_reg_W: float,
    gamma: float,
    H_sum: Array | None,
    **kept: Any,
) -> tuple[Any, ...]:
    if beta_loss == 2:
        _scale(X, W, H.T, 2, np.full(len(H), l1_reg_W), l2_reg_W)
        return W, None, None, None
    # While H is fixed, stock keeps this sum with the L1 penalty in it, and adds that again at each step.
    offsets = (_sums(H.T) if H_sum is None else H_sum) + H.dtype.type(l1_reg_W)
    _scale(X, W, H.T, 1, offsets, l2_reg_W)
    return W, offsets, None, None


def _scale_h(
    X: Array,
    W: Array,
    H: Array,
    beta_loss: float,
    l1_reg_H: float,
    l2_reg_H: float,
    gamma: float,
    **online: Any,
) -> Array:
    offsets = np.zeros(len(H)) if beta_loss == 2 else np.where(sums := _sums(W), sums, 1)
    _scale(X.T, H.T, W, beta_loss, offsets + l1_reg_H, l2_reg_H)
    return H


def _error(divergence: Callable[..., Any], X: Array, W: Array, H: Array, beta: Any, square_root: bool) -> Any:
    """The one by which the multiplicative solver stops. Where the terms cancel, stock's is more exact."""
    state = current_call().state
    if state.get("is_solving") and square_root and X.dtype == np.float64:
        read = _as_kernels_read(X, W, H)
        if beta == 2:
            if "squares" not in state:
                state["squares"] = row_norms(read, squared=True).sum()
            size = state["squares"] + (_squares(W) * _gram(H.T)).sum()
            twice = size - 2 * np.vdot(W, _numerators(X, W, H.T, 0.0))
        else:
            size = _sums(W) @ _sums(H.T)
            twice = 2 * (size + log_ratios(read, W, H.T, _FLOOR))
        if twice > _LEAST_ERROR * size:
            return np.sqrt(twice)
    return divergence(X, W, H, beta, square_root)


def _multiplicative_fit(
    fit: Callable[..., Any], X: Array, W: Array, H: Array, *, beta_loss: Any, update_H: bool, **settings: Any
) -> Any:
    if issparse(X) and beta_loss != 2 and not (X.format == "csr" and X.has_canonical_format and X.data.all()):
        raise Declined("under this loss, stock needs CSR with no stored zeros")
    if not (W.flags.writeable and (H.flags.writeable or not update_H)):
        raise Declined("a factor is read-only, not contiguous, or of another dtype than X")
    current_call().state["is_solving"] = True
    found = fit(
        X, np.ascontiguousarray(W), np.asfortranarray(H), beta_loss=beta_loss, update_H=update_H, **settings
    )
    current_call().state["is_solving"] = False
    W[...] = found[0]  # stock works in place
    if update_H:
        H[...] = found[1]
    return W, H, *found[2:]


_SEAMS = (
    Seam(stock.RANDOMIZED_SVD, _start_svd, wraps=True),
    Seam(stock.SWEEP, _sweep),
    Seam(stock.DIVERGENCE, _error, wraps=True),
    Seam(stock.MULTIPLICATIVE_FIT, _multiplicative_fit, wraps=True),
    Seam(stock.SCALE_W, _scale_w),
    Seam(stock.SCALE_H, _scale_h),
)

OVERRIDES = (
    Override(NMF, "fit", _check, accepts=MATRICES),  # stock's calls `fit_transform`
    Override(NMF, "fit_transform", _check, seams=_SEAMS, accepts=MATRICES),
    Override(NMF, "transform", _check, seams=_SEAMS, accepts=MATRICES, needs_all_rows=True),
)
