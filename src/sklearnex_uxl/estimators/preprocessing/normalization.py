"""`normalize`, and with it Normalizer, in two passes over dense X. The norms show what is not finite."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import row_norms

from sklearnex_uxl.data.spec import auxiliary_task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.operations.contract import Array, Declined, NotFinite, Task
from sklearnex_uxl.stock import transformers as stock

_NORMS = {"l2": row_norms, "l1": lambda X: np.abs(X).sum(axis=1), "max": lambda X: np.abs(X).max(axis=1)}


def _check(X: Any, *, axis: int = 1, copy: bool = True, **others: Any) -> Task:
    is_plain = type(X) is np.ndarray and X.dtype in inputs.FLOATS and X.flags.forc
    if not (is_plain and axis == 1 and (copy or X.flags.writeable)):
        raise Declined("only the rows of a contiguous array of floats would gain")
    return auxiliary_task(X)


def _normalize(X: Array, *, norm: str, axis: int, copy: bool, return_norm: bool) -> Any:
    with inputs.editable(), np.errstate(all="ignore"):
        norms = _NORMS[norm](X)
    if not np.isfinite(norms).all():
        raise NotFinite
    norms = stock.without_zeros(norms, copy=False)
    out = np.divide(X, norms[:, None], out=None if copy else X)
    return (out, norms) if return_norm else out


OVERRIDES = (Override(normalize, "__call__", _check, _normalize, auxiliary=True),)
