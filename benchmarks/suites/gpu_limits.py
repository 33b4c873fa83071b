"""Where a GPU starts to beat the host, for the tuning tables of its backends. It needs PyTorch and CUDA.

Each cell has the host's milliseconds, and then the GPU's. For data on the device, the host's time includes
the copies that a fallback makes. A star marks the calls that the tables send to the GPU.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial

from benchmarks.gpu.calls import CASES, table
from benchmarks.reports import tables
from benchmarks.runner.engines import OURS, Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.machine import cores
from benchmarks.runner.processes import Worker
from benchmarks.runner.timing import best_time

COMPARES_THREADS = True
_MOST_RUNS = 4
_SLOW_SECONDS = 0.12  # a call is not repeated beyond, nor tried on fewer threads


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--device")
    parser.set_defaults(device=["cuda:0"], threads=[cores(), 4] if cores() > 4 else [cores()])


def _cells(engine: Engine, name: str, shape: str, threads: list[int]) -> list[str]:
    import torch

    case, cells = CASES[name], []
    X, y = table(*(int(float(size)) for size in shape.split("x")))
    call = partial(case.make(X, y), torch.tensor(X, device=engine.device) if case.is_on_device else X)
    for count in threads:
        with engine._replace(threads=count, device="cpu").applied():
            host = best_time(call, _MOST_RUNS, _SLOW_SECONDS)
        with engine._replace(threads=count, policy="always").applied():
            gpu = best_time(call, _MOST_RUNS, _SLOW_SECONDS, least=2)
        with engine._replace(threads=count).applied(), engine.recording() as report:
            call()
        cells.append(f"{1e3 * host:.1f}, {1e3 * gpu:.1f}{'*' * (report.calls[-1].device != 'cpu')}")
        if host > _SLOW_SECONDS:
            break
    return cells


def run(job: Job) -> Iterator[str]:
    threads = job.options.threads
    print(tables.header("Call", "X", *(f"{count} threads:" for count in threads)))
    with Worker(Engine(patch=OURS)) as worker:
        for name in job.selected(CASES):
            for shape in CASES[name].shapes.split():
                measure = partial(worker.call, _cells, job.ours, name, shape, threads)
                cells = job.kept(" ".join([name, shape, *map(str, threads)]), measure)
                print(tables.line(name, shape, *cells), flush=True)
    yield from ()
