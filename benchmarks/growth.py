"""Time and memory at the usual rows and at ten times as many, each in a fresh process.

Memory is the call's peak, above what the process held before it. The last column is the whole process's peak
at the larger size, as a multiple of stock's. A row is marked STEEP if its time grows by more than twice what
its method needs, or its memory by more than twice that of its
data or its matrix, HEAVY over 1.25 times stock's peak, and STOCK if
a quarter of it ran as stock. A family adds rows through `GROWTH`, in its module in ``workloads``.
"""

from __future__ import annotations

import argparse
import contextlib
import multiprocessing
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from benchmarks.machine import peak_mb, reset_peak_mb, restart_without_handicaps
from benchmarks.workload import growths
from sklearnex_uxl import accelerated, profile

_FACTOR = 10
_ALLOWANCE = 2.0  # for data that no longer fits the caches, and for noise
_MOST_MEMORY = 1.25
_LEAST_MB = 5.0  # a smaller peak hides in memory that the allocator already holds


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    process_megabytes: float
    accelerated: bool


def _measure(name: str, rows: int, stock: bool) -> Measure:
    warnings.simplefilter("ignore")
    growth = growths()[name]
    with contextlib.nullcontext() if stock else accelerated():
        growth.make(growth.rows // _FACTOR)()  # loads the kernels and starts the threads
        action = growth.make(rows)
        before = reset_peak_mb()
        with profile() as report:
            started = time.perf_counter()
            action()
            seconds = time.perf_counter() - started
    as_stock = sum(call.seconds for call in report.calls if call.backend == "sklearn")
    return Measure(seconds, peak_mb() - before, peak_mb(), bool(report.calls) and as_stock < seconds / 4)


def _in_fresh_process(name: str, rows: int, stock: bool = False) -> Measure:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_measure, name, rows, stock).result()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.growth", description=__doc__)
    parser.add_argument("-k", action="append", help="only those whose name holds this")
    words = parser.parse_args().k or [""]
    chosen = [growth for name, growth in growths().items() if any(word in name for word in words)]
    if not chosen:
        parser.error(f"nothing matches. The names are: {', '.join(growths())}")
    restart_without_handicaps()
    print(
        f"{'':18}{'rows':>9}{'s':>8}{'MB':>7}{'rows':>11}{'s':>8}{'MB':>7}"
        f"{'time':>8}{'needed':>8}{'memory':>8}{'of stock':>10}"
    )
    failed = False
    for name, _, rows, power, stock, memory_power in chosen:
        usual, large = _in_fresh_process(name, rows), _in_fresh_process(name, rows * _FACTOR)
        slower, larger = large.seconds / usual.seconds, large.megabytes / max(usual.megabytes, _LEAST_MB)
        steep = slower > _ALLOWANCE * _FACTOR**power or larger > _ALLOWANCE * _FACTOR**memory_power
        stocks = _in_fresh_process(name, rows * _FACTOR, stock=True) if stock else None
        share = large.process_megabytes / stocks.process_megabytes if stocks else 0
        faults = {
            " STOCK": not (usual.accelerated and large.accelerated),
            " STEEP": steep,
            " HEAVY": share > _MOST_MEMORY,
        }
        mark = "".join(word for word, found in faults.items() if found)
        failed |= bool(mark)
        print(
            f"{name:18}{rows:9,}{usual.seconds:8.3f}{usual.megabytes:7.0f}"
            f"{rows * _FACTOR:11,}{large.seconds:8.3f}{large.megabytes:7.0f}"
            f"{slower:7.1f}x{_FACTOR**power:7.0f}x{larger:7.1f}x"
            f"{f'{share:.2f}' if share else '-':>10}{mark}",
            flush=True,
        )
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
