"""A threaded gather, and a ROC curve that sorts the scores themselves, which is far faster than ranking."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl._backends.native.library import kernels, packed
from sklearnex_uxl._operations.contract import Array, Kernel, NotFinite, thread_budget


def take_rows(X: Array, rows: Array) -> Array:
    layers = 1 if X.flags.c_contiguous else X.shape[1]
    out = np.empty((len(rows), *X.shape[1:]), X.dtype, "C" if layers == 1 else "F")
    size = X.nbytes // len(X) // layers
    source, target = (array.ravel("A").view(np.uint8).reshape(layers, -1, size) for array in (X, out))
    kernels().take_rows(source, packed(rows, np.int64), target, thread_budget())
    return out


def roc_corners(scores: Array, positive: Array) -> Array:
    classes = [scores[:, 0].compress(members) for members in (~positive, positive)]
    for own in classes:
        own.sort()
        if not np.isfinite(own[[0, -1]]).all():
            raise NotFinite
    counts = np.empty((2, len(scores) + 1))
    return counts[:, : kernels().roc_corners(*classes, counts)]


KERNELS = {"take_rows": Kernel(take_rows), "roc_corners": Kernel(roc_corners)}
