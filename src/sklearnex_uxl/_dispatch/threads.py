"""A call's thread budget, which our kernels, oneDAL and BLAS share."""

from __future__ import annotations

import functools
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from numbers import Integral
from typing import Any

from threadpoolctl import ThreadpoolController

from sklearnex_uxl._dispatch import loading
from sklearnex_uxl._stock.threads import thread_limit


class _Local(threading.local):
    ceiling = sys.maxsize


_local = _Local()
# BLAS has one limit for the process. Two threads that lowered it in turn could each restore the other's.
_blas_owner = threading.Lock()
_blas_limit = ExitStack()


def _lift_in_child() -> None:
    """The thread that would have lifted the limit is not there after a fork."""
    global _blas_owner
    _blas_owner = threading.Lock()
    _blas_limit.close()


os.register_at_fork(after_in_child=_lift_in_child)


def budget(n_jobs: object = None) -> int:
    """The threads for a call that starts now, in this thread."""
    # scikit-learn reads the affinity only once, and lets OMP_NUM_THREADS exceed it.
    limit = min(thread_limit(), len(os.sched_getaffinity(0)), _local.ceiling)
    if not isinstance(n_jobs, Integral):
        return limit
    wanted = int(n_jobs)
    return max(1, min(limit, wanted if wanted > 0 else limit + 1 + wanted))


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
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def blas_at_most(threads: int) -> Iterator[None]:
    """Hold BLAS to a call's budget. No limit is ever raised."""
    above = [each.filepath for each in _blas().lib_controllers if (each.num_threads or 0) > threads]
    if not above or not (owner := _blas_owner).acquire(blocking=False):
        yield
        return
    try:
        with _blas_limit:
            _blas_limit.enter_context(_blas().select(filepath=above).limit(limits=threads))
            yield
    finally:
        owner.release()
