"""What this machine can do at best."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from benchmarks.runner.machine import cores, cpu_info
from benchmarks.runner.timing import best_time

_ASSUMED_MHZ = 3000  # Arm's /proc/cpuinfo gives no clock


class Peaks(NamedTuple):
    """What all the cores together do in a second."""

    float32: float  # operations, in a large matrix product
    float64: float
    read: float  # bytes
    written: float  # bytes, to memory that is new to the process
    steps: float  # one for each cycle of each core


def _rate(amount: float, action: Callable[[], Any]) -> float:
    return amount / best_time(action, 7)


def _product_rate(dtype: type, side: int = 2_000) -> float:
    squares: np.ndarray = np.ones((3, side, side), dtype)
    return _rate(2 * side**3, lambda: np.matmul(squares[0], squares[1], out=squares[2]))


def measure_peaks() -> Peaks:
    table = np.ones((cores() * 2**15, 2**10))
    with ThreadPoolExecutor(cores()) as pool:
        written = _rate(table.nbytes, lambda: list(pool.map(np.ones, [table.size // cores()] * cores())))
    read = _rate(table.nbytes, lambda: table @ table[0])
    cycles = cores() * 1e6 * float(cpu_info("cpu MHz") or _ASSUMED_MHZ)
    return Peaks(_product_rate(np.float32), _product_rate(np.float64), read, written, cycles)
