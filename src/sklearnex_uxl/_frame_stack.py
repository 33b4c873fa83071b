"""Gives the calls beneath a function one stretch of memory for all their frames.

CPython keeps frames in chunks of 16 KB, and unmaps a chunk as soon as it is empty. So a loop whose calls
cross the end of a chunk maps and unmaps memory at each turn. That happens thousands of times while SciPy and
pandas are imported, and our own few frames change which loops it hits.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    Function = TypeVar("Function", bound=Callable[..., Any])

# A chunk doubles until the frame fits, so one of just over a power of two leaves as much again.
_SLOTS = 2**14


def with_room_for_frames(function: "Function") -> "Function":
    """Each call then maps a chunk, so it suits only a function that runs seldom and long."""
    function.__code__ = function.__code__.replace(co_stacksize=_SLOTS)
    return function
