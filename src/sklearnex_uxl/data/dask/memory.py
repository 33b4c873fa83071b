"""How much of a Dask collection the caller can easily hold."""

from __future__ import annotations

import functools
import os
from pathlib import Path

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# Joining the chunks, validating and fitting each make a copy, and the program needs room too.
_SHARE = 8


@functools.cache
def spare() -> int:
    """In bytes. It follows the machine's size, not what is free now, so that a run repeats."""
    limits = [path.read_text().strip() for path in map(Path, _CONTAINER_LIMITS) if path.exists()]
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min([physical, *map(int, filter(str.isdigit, limits))]) // _SHARE
