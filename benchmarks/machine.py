"""The conditions that every benchmark runs under, and what this machine can do at best."""

from __future__ import annotations

import ctypes
import os
import platform
import re
import sys
import timeit
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

# Where these are set they hold OpenBLAS to older kernels, and flatter every accelerator.
_BLAS_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
_ASSUMED_MHZ = 3000  # Arm's /proc/cpuinfo gives no clock


def restart_without_handicaps() -> None:
    """OpenBLAS reads its variables as it loads, so the process starts again if any is set."""
    if [name for name in _BLAS_HANDICAPS if os.environ.pop(name, None)]:
        os.execv(sys.executable, sys.orig_argv)


def peak_mb() -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak_mb() -> float:
    """Start the peak afresh, from what the process holds now, and return that."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return peak_mb()


class Peaks(NamedTuple):
    """What all the cores together do in a second."""

    float32: float  # operations, in a large matrix product
    float64: float
    read: float  # bytes
    written: float  # bytes, to memory that is new to the process
    steps: float  # one for each cycle of each core


def _cpu_info(field: str) -> str:
    found = re.search(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def cores() -> int:
    return len(os.sched_getaffinity(0))


def processor() -> str:
    return re.sub(r"\((R|TM)\)", "", _cpu_info("model name")) or platform.machine()


def _rate(amount: float, action: Callable[[], Any]) -> float:
    return amount / min(timeit.repeat(action, number=1, repeat=7))


def _product_rate(dtype: type, side: int = 2_000) -> float:
    squares: np.ndarray = np.ones((3, side, side), dtype)
    return _rate(2 * side**3, lambda: np.matmul(squares[0], squares[1], out=squares[2]))


def measure_peaks() -> Peaks:
    table = np.ones((cores() * 2**15, 2**10))
    with ThreadPoolExecutor(cores()) as pool:
        written = _rate(table.nbytes, lambda: list(pool.map(np.ones, [table.size // cores()] * cores())))
    read = _rate(table.nbytes, lambda: table @ table[0])
    cycles = cores() * 1e6 * float(_cpu_info("cpu MHz") or _ASSUMED_MHZ)
    return Peaks(_product_rate(np.float32), _product_rate(np.float64), read, written, cycles)
