"""How much of a Dask collection the caller can easily hold."""

from __future__ import annotations

import functools

from sklearnex_uxl import system

# Joining the chunks, validating and fitting each make a copy, and the program needs room too.
_SHARE = 8


@functools.cache
def spare() -> int:
    """In bytes. It follows the machine's size, not what is free now, so that a run repeats."""
    return system.memory_bytes() // _SHARE
