"""What every use of a oneDAL kernel needs: the thread budget, and its refusals as ours."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from onedal_bindings import OneDALError, series
from sklearnex_uxl.backends.shifting import lost_digits, sample_rows
from sklearnex_uxl.operations.contract import CURRENT_CALL, Array, Declined, NotFinite, current_router
from sklearnex_uxl.thread_variable import ThreadVariable

R = TypeVar("R")

_IS_ONE_OF_MANY = ThreadVariable(False)


def call(function: Callable[..., R], *args: Any, **kwargs: Any) -> R:
    """Call one of the bindings. They refuse, with `ValueError`, what oneDAL could hang or crash on."""
    router = current_router()
    if __name__ not in router.state:
        router.state[__name__] = None
        router.cleanup.enter_context(series())
    try:
        return function(*args, **kwargs, threads=1 if _IS_ONE_OF_MANY.get() else router.threads)
    except (OneDALError, ValueError) as error:
        raise Declined(f"oneDAL refused the input: {error}") from error


def for_each(function: Callable[[Any], object], items: Sequence[Any], *, at_once: bool) -> None:
    """`at_once`, and with items enough, each thread takes whole ones: oneDAL spreads a small one badly."""
    router = current_router()
    threads = router.threads
    if not at_once or threads == 1 or len(items) < 2 * threads:
        for item in items:
            function(item)
        return

    def join_the_call() -> None:
        CURRENT_CALL.set(router)
        _IS_ONE_OF_MANY.set(True)

    pool = ThreadPoolExecutor(threads, initializer=join_the_call)
    try:
        list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def offsets(X: Array, origin: Array, dtype: Any) -> Array:
    """``X - origin`` as a new, finite, C-ordered array. Most of oneDAL's kernels fail far from zero."""
    with np.errstate(over="ignore", invalid="ignore"):
        return finite(np.subtract(X, origin, dtype=dtype, order="C"))


def finite(array: Array) -> Array:
    if not np.isfinite(array).all():
        raise NotFinite
    return array


@np.errstate(over="ignore", invalid="ignore")
def is_near_zero(X: Array, origin: Array, *, as_a_whole: bool = False) -> bool:
    """Whether a sample shows that sums about zero keep nearly the digits of those about `origin`.

    Distances need that only of a row `as_a_whole`, not of each column.
    """
    spread = np.square(sample_rows(X) - origin, dtype=np.float64).mean(axis=0)
    squares = spread + np.square(origin, dtype=np.float64)
    parts = (squares.sum(keepdims=True), spread.sum(keepdims=True)) if as_a_whole else (squares, spread)
    return bool(np.isfinite(squares).all()) and not lost_digits(*parts)
