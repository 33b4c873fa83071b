"""Holds BLAS to one thread, through scikit-learn's record of the loaded libraries."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from sklearn.utils.parallel import _get_threadpool_controller

_lock = threading.Lock()
_limit = ExitStack()
_holders: set[object] = set()


def _release_in_child() -> None:
    global _lock
    _lock = threading.Lock()
    _holders.clear()
    _limit.close()


os.register_at_fork(after_in_child=_release_in_child)


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The limit is the process's, so of blocks that overlap, the first sets it and the last lifts it."""
    holder = object()
    try:
        with _lock:
            if not _holders:
                _limit.enter_context(_get_threadpool_controller().limit(limits=1, user_api="blas"))
            _holders.add(holder)
        yield
    finally:
        with _lock:
            _holders.discard(holder)
            if not _holders:
                _limit.close()
