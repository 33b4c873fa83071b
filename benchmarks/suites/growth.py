"""Time and memory at the usual rows and at ten times as many, each in a fresh process.

Memory is the call's peak, above what the process held before it. The last column is the whole process's peak
at the larger size, as a multiple of stock's. A row is marked STEEP if its time grows by more than twice what
its method needs, or its memory by more than twice that of its data or its matrix, HEAVY over 1.25 times
stock's peak, and STOCK if a quarter of it ran as stock. Any mark fails the run. A family adds rows through
GROWTH, in its module in benchmarks/workloads/.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.memory import peak_mb, reset_peak_mb
from benchmarks.runner.processes import call_once
from benchmarks.runner.timing import timed
from benchmarks.workload import Growth, growths
from sklearnex_uxl import profile

_FACTOR = 10
_ALLOWANCE = 2.0  # for data that no longer fits the caches, and for noise
_MOST_MEMORY = 1.25
_LEAST_MB = 5.0  # a smaller peak hides in memory that the allocator already holds


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    process_megabytes: float
    accelerated: bool


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--device", "--check")
    parser.set_defaults(check=True)


def _measure(engine: Engine, name: str, rows: int) -> Measure:
    growth = growths()[name]
    with engine.applied():
        growth.make(growth.rows // _FACTOR)()  # loads the kernels and starts the threads
        action = growth.make(rows)
        before = reset_peak_mb()
        with profile() as report:
            seconds = timed(action)[0]
    as_stock = sum(call.seconds for call in report.calls if call.backend == "sklearn")
    return Measure(seconds, peak_mb() - before, peak_mb(), bool(report.calls) and as_stock < seconds / 4)


def _measures(job: Job, growth: Growth) -> list[Measure]:
    """Ours at both sizes, and then stock's at the larger, if it can take that."""
    large = growth.rows * _FACTOR
    cases = [(job.ours, growth.rows), (job.ours, large), *[(job.stock, large)] * growth.stock]
    return [call_once(job.stock, _measure, engine, growth.name, rows) for engine, rows in cases]


def judge(growth: Growth, usual: Measure, large: Measure, stock: Measure | None = None) -> tuple[str, str]:
    """The row's text, and its marks."""
    slower, larger = large.seconds / usual.seconds, large.megabytes / max(usual.megabytes, _LEAST_MB)
    share = large.process_megabytes / stock.process_megabytes if stock else 0
    needed = _FACTOR**growth.power
    faults = {
        " STOCK": not (usual.accelerated and large.accelerated),
        " STEEP": slower > _ALLOWANCE * needed or larger > _ALLOWANCE * _FACTOR**growth.memory_power,
        " HEAVY": share > _MOST_MEMORY,
    }
    text = (
        f"{growth.name:24}{growth.rows:11,}{usual.seconds:8.3f}{usual.megabytes:7.0f}"
        f"{growth.rows * _FACTOR:13,}{large.seconds:8.3f}{large.megabytes:7.0f}"
        f"{slower:7.1f}x{needed:7.0f}x{larger:7.1f}x{f'{share:.2f}' if share else '-':>10}"
    )
    return text, "".join(word for word, found in faults.items() if found)


def run(job: Job) -> Iterator[str]:
    chosen = [growths()[name] for name in job.selected(growths())]
    print(
        f"{'':24}{'rows':>11}{'s':>8}{'MB':>7}{'rows':>13}{'s':>8}{'MB':>7}"
        f"{'time':>8}{'needed':>8}{'memory':>8}{'of stock':>10}"
    )
    for growth in chosen:
        measures = job.kept(growth.name, partial(_measures, job, growth))
        text, marks = judge(growth, *(Measure(*each) for each in measures))
        print(text + marks, flush=True)
        if marks:
            yield growth.name + marks
