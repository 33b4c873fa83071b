"""What every use of a oneDAL kernel needs: the thread budget, and its refusals as ours."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from onedal_bindings import OneDALError
from sklearnex_uxl._operations.contract import Array, Declined, NotFinite, Task, thread_budget

R = TypeVar("R")


def call(function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
    """Call one of the bindings. They refuse, with `ValueError`, what oneDAL could hang or crash on."""
    try:
        return function(*args, **kwargs, threads=thread_budget())
    except (OneDALError, ValueError) as error:
        raise Declined(f"oneDAL refused the input: {error}") from error


def offsets(X: Array, origin: Array, dtype: Any) -> Array:
    """``X - origin`` as a new, finite, C-ordered array. Most of oneDAL's kernels fail far from zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        return finite(np.subtract(X, origin, dtype=dtype, order="C"))


def finite(array: Array) -> Array:
    if not np.isfinite(array).all():
        raise NotFinite
    return array


def dense_only(task: Task) -> str | None:
    return "sparse input is not supported" if task.layout == "sparse" else None


def because(reason: str) -> Callable[[Task], str]:
    """A `should_run` that yields to another backend at every size."""
    return lambda task: reason
