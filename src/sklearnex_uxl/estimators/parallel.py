"""Shares out NumPy's or stock's own work among a call's threads. No operation can run on those."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from sklearn import config_context, get_config

from sklearnex_uxl.dispatch.threads import blas_at_most
from sklearnex_uxl.operations.contract import thread_budget

R = TypeVar("R")


def in_threads(work: Callable[[slice], R], count: int, step: int) -> list[R]:
    blocks = [slice(first, first + step) for first in range(0, count, step)]
    settings = {**get_config(), "assume_finite": True, "skip_parameter_validation": True}

    def run(block: slice) -> R:
        with config_context(**settings):
            return work(block)

    if (threads := min(thread_budget(), len(blocks))) == 1:
        return list(map(run, blocks))
    with blas_at_most(1), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(run, blocks))
