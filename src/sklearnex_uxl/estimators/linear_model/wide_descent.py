"""The elastic net on dense X with more columns than rows. Stock's fit runs, with our coordinate descent."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from sklearnex_uxl.data.spec import spec_of
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.operations.contract import Array, Declined, Task
from sklearnex_uxl.operations.descent import Descent, dense_descent
from sklearnex_uxl.stock import elastic_net as stock
from sklearnex_uxl.stock import trees as stock_trees
from sklearnex_uxl.stock.frames import from_caller, uncounted

_OPERATION = "dense_descent"


def task_if_wide(model: Any, X: Any) -> Task | None:
    """``None`` unless stock would descend on the columns of X, on the host."""
    spec = spec_of(X)
    is_wide = spec.container not in ("sparse", "device", "chunks") and spec.shape[1] > spec.shape[0]
    return (
        spec.task(_OPERATION)
        if is_wide and (model.precompute is False or str(model.precompute) == "auto")
        else None
    )


def is_chosen() -> bool:
    return current_call().main_operation == _OPERATION


def _norms(X: Array) -> Array:
    """A path asks about one matrix for each penalty. A fold's copy must be free to go before the next."""
    state = current_call().state
    if "norms" not in state or state["normed"]() is not X:
        state.update(normed=weakref.ref(X), norms=np.einsum("ij,ij->j", X, X, dtype=np.float64))
    return state["norms"]


@uncounted
def _descend(step: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Array, float, float, int]:
    given = stock.DenseDescent(*args, **kwargs)
    w, X, y = given.w, given.X, given.y
    if not (given.alpha >= np.finfo(float).eps and given.do_screening and given.early_stopping):
        return step(*args, **kwargs)
    if not (X.dtype == y.dtype == w.dtype and given.max_iter < 2**31):  # stock raises
        return step(*args, **kwargs)
    norms, largest = _norms(X), np.finfo(X.dtype).max ** 0.5
    if not (norms.max() < largest and np.abs(y).max() < largest**0.5 and given.alpha + given.beta < largest):
        raise Declined("stock's sums may overflow")
    coefficients, seed = w.astype(np.float64), stock_trees.splitter_seed(given.rng)
    limits = bool(given.positive), float(given.tol), int(given.max_iter), seed if given.random else -1
    rules = Descent(float(given.alpha), float(given.beta), *limits, stock.SCREENS, stock.CHECKS_LAST_COLUMN)
    gap, enough, sweeps = dense_descent(X, norms, y, coefficients, rules)
    w[:] = coefficients
    if given.R is not None:
        used = np.flatnonzero(w)
        given.R[:] = y - np.einsum("ij,j->i", X[:, used], w[used])
    if gap > enough:
        from_caller(warnings.warn, stock.not_converged(gap, enough, is_sparse=False), ConvergenceWarning)
    return w, gap, enough, sweeps


SEAM = Seam(stock.DENSE_DESCENT, _descend, wraps=True)
