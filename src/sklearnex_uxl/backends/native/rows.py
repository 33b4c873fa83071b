"""A shuffle, threaded gathers, and a ROC curve that sorts the scores themselves instead of ranking them."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget

# NumPy picks long rows of a column-major matrix as fast as the kernel does, while they come from the cache.
_WIDE, _CACHED_BYTES = 256, 24 << 20
_FEWEST_SHUFFLED = 10_000  # which repay reading and setting a generator's state


def shuffle(order: Array, source: int | np.random.RandomState) -> None:
    if isinstance(source, int):
        return kernels().shuffle(order, source)
    state: Any = len(order) >= _FEWEST_SHUFFLED and source.get_state(legacy=False)
    if not state or state["bit_generator"] != "MT19937":
        return source.shuffle(order)
    words = np.append(state["state"]["key"], np.uint32(state["state"]["pos"]))
    kernels().shuffle_from_state(order, words)
    source.set_state(state | {"state": {"key": words[:-1], "pos": int(words[-1])}})


def _take_across(X: Array, rows: Array) -> Array:
    if X.shape[1] > _WIDE and X.nbytes < _CACHED_BYTES:
        return X[rows]
    places, out = np.full(len(X), -1, np.int64), np.empty((len(rows), X.shape[1]), X.dtype)
    places[rows] = np.arange(len(rows))
    bits = f"u{X.itemsize}"
    kernels().place_rows(X.T.view(bits), places, out.view(bits), thread_budget())
    return out


def take_rows(X: Array, rows: Array, *, row_major: bool) -> Array:
    if row_major and not X.flags.c_contiguous:
        return _take_across(X, rows)
    layers = 1 if X.flags.c_contiguous else X.shape[1]
    out = np.empty((len(rows), *X.shape[1:]), X.dtype, "C" if layers == 1 else "F")
    size = X.nbytes // len(X) // layers
    source, target = (array.ravel("A").view(np.uint8).reshape(layers, -1, size) for array in (X, out))
    kernels().take_rows(source, packed(rows, np.int64), target, thread_budget())
    return out


def roc_corners(scores: Array, positive: Array) -> Array:
    classes = [scores.compress(members) for members in (~positive, positive)]
    for own in classes:
        own.sort()
        if not np.isfinite(own[[0, -1]]).all():
            raise NotFinite
    counts = np.empty((2, len(scores) + 1))
    return counts[:, : kernels().roc_corners(*classes, counts)]


KERNELS = {each.__name__: Kernel(each) for each in (shuffle, take_rows, roc_corners)}
