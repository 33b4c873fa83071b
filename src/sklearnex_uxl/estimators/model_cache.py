"""Remembers what was worked out from a model's fitted arrays, for calls too quick to do it each time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from sklearnex_uxl.operations.contract import Array

R = TypeVar("R")

_SAMPLED_VALUES = 128
_MOST_MODELS = 256


def remembered(measure: Callable[..., R]) -> Callable[..., R]:
    """Cache a function of arrays under their shapes and a sample of their bytes.

    An edit that misses the sample goes unseen. So the result may choose between two ways to compute an
    answer, but must not be part of it.
    """
    known: dict[Any, R] = {}

    def recall(*arrays: Array) -> R:
        key: tuple[Any, ...] = ()
        for array in arrays:
            sample = (
                array if array.size <= _SAMPLED_VALUES else array.flat[:: array.size // _SAMPLED_VALUES | 1]
            )
            key += array.shape, sample.tobytes()
        if (found := known.get(key)) is None:
            if len(known) >= _MOST_MODELS:
                known.clear()
            found = known[key] = measure(*arrays)
        return found

    return recall
