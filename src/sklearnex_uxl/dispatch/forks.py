"""Holds a fork back while another thread is loading our code, or is changing state that threads share.

A child inherits every lock as it stands, but only the thread that forked. Python keeps a lock for each
module that is being imported, so the child would wait for ever for a half-imported one.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearnex_uxl import system

_changed = threading.Condition()
_delaying: list[int] = []  # a thread's identifier for each block that it is in
_locks: list[Any] = []


@contextmanager
def delayed() -> Iterator[None]:
    """Other threads' forks wait for the end of the block. Blocks never wait for each other."""
    thread = threading.get_ident()
    with _changed:
        _delaying.append(thread)
    try:
        yield
    finally:
        with _changed:
            _delaying.remove(thread)
            _changed.notify_all()


def safe_lock() -> Any:
    """A re-entrant lock that is free in a forked child. Its holder may not begin to delay forks."""
    with _changed:
        _locks.append(lock := threading.RLock())
    return lock


def _before() -> None:
    _changed.acquire()
    try:
        _changed.wait_for(lambda: set(_delaying) <= {threading.get_ident()})
    finally:
        for lock in _locks:
            lock.acquire()


def _after() -> None:
    for lock in _locks:
        lock.release()
    _changed.release()


system.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
