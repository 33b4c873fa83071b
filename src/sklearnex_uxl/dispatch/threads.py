"""A call's thread budget, which our kernels, oneDAL and BLAS share."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from numbers import Integral
from typing import Any

import joblib
from threadpoolctl import ThreadpoolController

from sklearnex_uxl import system
from sklearnex_uxl.dispatch import loading
from sklearnex_uxl.stock.threads import thread_limit


class _Local(threading.local):
    ceiling = sys.maxsize


_local = _Local()
# Both read files. The first knows a container's quota.
_cpu_count, _machine_cpus = functools.cache(joblib.cpu_count), functools.cache(os.cpu_count)


def budget(n_jobs: object = None, *, spreads_jobs: bool = False) -> int:
    """The threads for a call that starts now, in this thread.

    Where stock `spreads_jobs` over joblib's workers, no OpenMP limit holds it back, and none holds us.
    """
    # scikit-learn reads the affinity only once, and lets OMP_NUM_THREADS exceed it.
    cpus = system.usable_cpus()
    limit = min(thread_limit(), cpus, _local.ceiling)
    if spreads_jobs and limit < (cpus := min(cpus, _cpu_count())):
        jobs = joblib.parallel.get_active_backend()[1] if n_jobs is None else n_jobs
        if isinstance(jobs, Integral) and (wanted := _counted(int(jobs), cpus)) > limit:
            return wanted
    return _counted(int(n_jobs), limit) if isinstance(n_jobs, Integral) else limit


def _counted(n_jobs: int, most: int) -> int:
    return max(1, min(most, n_jobs if n_jobs > 0 else most + 1 + n_jobs))


@contextmanager
def at_most(threads: int) -> Iterator[None]:
    """Cap the budget of the calls that this thread makes in the block."""
    before = _local.ceiling
    _local.ceiling = min(before, threads)
    try:
        yield
    finally:
        _local.ceiling = before


@functools.cache
@loading.undisturbed()
def _blas() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def blas_at_most(threads: int) -> AbstractContextManager[object]:
    """Hold BLAS to a call's budget, if this is the only thread. No limit is ever raised.

    BLAS has one limit for the process. Another thread would be slowed by ours, and one that saved it, as
    stock's KMeans does, would put it back after we had lifted it.
    """
    if threading.active_count() > 1 or threads >= (_machine_cpus() or 1):
        return nullcontext()
    limits = ((each, each.num_threads or 0) for each in _blas())
    return _lowered([(each, limit) for each, limit in limits if limit > threads], threads)


@contextmanager
def _lowered(libraries: list[tuple[Any, int]], threads: int) -> Iterator[None]:
    """The controller's own `limit` describes every library first, which takes longer than a small call."""
    try:
        for library, _ in libraries:
            library.set_num_threads(threads)
        yield
    finally:
        for library, limit in libraries:
            library.set_num_threads(limit)
