"""A variable that a block of code sets for its own thread alone."""

from __future__ import annotations

import threading
from typing import Generic, TypeVar

T = TypeVar("T")


class ThreadVariable(threading.local, Generic[T]):
    """It is used as a `ContextVar` is, but every thread starts with the default.

    A free-threaded Python gives each new thread a copy of its parent's context. A pool that started during
    a call would then stay inside that call, and hold its data, for as long as the pool lived.
    """

    def __init__(self, default: T) -> None:
        self._value = default

    def get(self) -> T:
        return self._value

    def set(self, value: T) -> T:
        """Returns what `reset` takes to undo it."""
        before, self._value = self._value, value
        return before

    def reset(self, before: T) -> None:
        self._value = before
