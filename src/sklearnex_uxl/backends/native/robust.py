"""Concentration steps, with the trials side by side."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.robust import Estimates


def concentrate(X: Array, size: int, starts: Array | tuple[Array, Array], steps: int) -> Estimates:
    if isinstance(starts, tuple):
        means, covariances = (np.array(each, np.float64, order="C") for each in starts)
        subsets = np.empty((len(means), 0), np.int64)
    else:
        subsets, columns = packed(starts, np.int64), X.shape[1]
        means, covariances = np.empty((len(subsets), columns)), np.empty((len(subsets), columns, columns))
    found = Estimates(means, covariances, np.empty(len(means)))
    kernels().concentrate(
        packed(X), size, subsets, steps, float(np.finfo(X.dtype).eps), *found, thread_budget()
    )
    return found


KERNELS = {"concentrate": Kernel(concentrate)}
