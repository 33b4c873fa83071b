"""A running process's peak memory, in MiB. Unlike getrusage's, it does not start from the parent's."""

from __future__ import annotations

import ctypes
import re
from pathlib import Path


def peak_mb(process: int | str = "self") -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[0]) / 1024


def reset_peak_mb(process: int | str = "self") -> float:
    """Start the peak afresh, from what the process holds now, and return that."""
    if process == "self":
        ctypes.CDLL(None).malloc_trim(0)
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak_mb(process)
