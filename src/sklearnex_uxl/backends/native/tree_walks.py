"""Rows sent through trees, with a row in each vector lane."""

from __future__ import annotations

import math
import threading
from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import compressed, kernels, packed
from sklearnex_uxl.operations.contract import Array, NotFinite, thread_budget
from sklearnex_uxl.operations.trees import REPEATED_WALKS

_HAS_NAN, _HAS_INFINITY = 1, 2
_MOST_MODELS_KEPT = 16


def _memo(nodes: list[Array]) -> list[Any]:
    """Where the kernel may keep the repacked trees. They are kept with their arrays, which name them."""
    if (kept := REPEATED_WALKS.get()) is None:
        return []
    key = threading.get_ident(), nodes[0].__array_interface__["data"][0]
    if key not in kept and len(kept) < _MOST_MODELS_KEPT:
        kept[key] = nodes[0], None
    elif key in kept and kept[key][1] is None:  # trees that were copied for one call never come a second time
        kept[key] = nodes, [None]
    return kept.get(key, (None, None))[1] or []


def _check_values(found: int, allow_nan: bool, allow_infinity: bool) -> None:
    if (found & _HAS_NAN and not allow_nan) or (found & _HAS_INFINITY and not allow_infinity):
        raise NotFinite


def tree_leaves(X: Array, nodes: list[Array], *, allow_nan: bool, allow_infinity: bool) -> Array:
    out, threads = np.empty((len(nodes), X.shape[0]), np.int64), thread_budget()
    if isinstance(X, np.ndarray):
        found = kernels().tree_leaves(X, nodes, not (allow_nan and allow_infinity), out, threads)
        _check_values(found, allow_nan, allow_infinity)
    elif kernels().sparse_tree_leaves(*compressed(X, np.float32), X.shape[1], nodes, out, threads):
        raise NotFinite
    return out


def tree_sums(
    X: Array,
    nodes: list[Array],
    values: list[Array],
    start: Array,
    *,
    scale: float,
    allow_nan: bool,
    allow_infinity: bool,
) -> Array:
    model, out = (nodes, values, math.prod(values[0].shape[1:]), scale), packed(start)
    rest = out, _memo(nodes), thread_budget()
    if isinstance(X, np.ndarray):
        found = kernels().tree_sums(X, *model, not (allow_nan and allow_infinity), *rest)
        _check_values(found, allow_nan, allow_infinity)
    elif kernels().sparse_tree_sums(*compressed(X, np.float32), X.shape[1], *model, *rest):
        raise NotFinite
    return out


def boosted_sums(X: Array, nodes: list[Array], sets: list[Array], known: Array | None, start: Array) -> Array:
    known = np.empty((0, 8), np.uint32) if known is None else packed(known, np.uint32)
    kernels().boosted_sums(X, nodes, sets, known, start, _memo(nodes), thread_budget())
    return start
