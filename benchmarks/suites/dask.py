"""Time fits from Parquet files that are larger than the workers' memory, beside dask-ml's.

It measures their peak memory too, at a tenth of the rows and at all of them. One of our fits falls short if
it fails or is stopped.
"""

from __future__ import annotations

import argparse
import math
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from benchmarks.dask import files
from benchmarks.dask.fits import CASES, WORKERS, measure, warm_up
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared, python_path
from benchmarks.runner.processes import EngineError, EngineTimeout, Worker

_TIMES_THE_MEMORY = 4
_START_UP = 120  # seconds
_FOUND = "{seconds:7.2f} s  peak MB: worker {worker_mb:4.0f}, caller {caller_mb:4.0f}  quality {quality:.6g}"


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--check")
    parser.add_argument("--rival", type=python_path, help="the Python of an environment with dask-ml")
    parser.add_argument("--only-rival", action="store_true")
    parser.add_argument("--tenth", action="store_true", help="fit only a tenth of the rows")
    parser.add_argument("--memory", type=int, default=600, help="each worker's limit in MB")
    parser.add_argument("--rival-memory", type=int, default=800, help="dask-ml's imports need more")
    parser.add_argument("--patience", type=float, default=600, help="seconds after which a fit is stopped")
    parser.add_argument("--folder", type=Path, help="keep the files here, for another run")


def _fits(job: Job, label: str, engine: Engine, memory: int, paths: list[str]) -> Iterator[str]:
    options = job.options
    names = [name for name in job.selected(CASES) if label == "ours" or name != "read"]
    sizes = [len(paths) // 10, len(paths)][: 1 if options.tenth else 2]
    with ExitStack() as stack:
        worker = cache(lambda: stack.enter_context(Worker(engine)))

        def fit(name: str, size: int) -> dict[str, float]:
            worker().call(warm_up, label, memory, name, *paths[:WORKERS], patience=_START_UP)
            return worker().call(measure, label, memory, name, *paths[:size], patience=options.patience)

        for name, size in ((name, size) for name in names for size in sizes):
            title = f"{label:8} {name:19} {size * files.ROWS_PER_FILE:>11,} rows"
            try:
                found = job.kept(f"{label} {name} {size} {memory}", partial(fit, name, size))
                text = _FOUND.format(**found)
            except EngineError as error:
                text = f"stopped: {error}" if isinstance(error, EngineTimeout) else "failed"
                if text == "failed":
                    print(error, file=sys.stderr)
                stack.close()  # the next fit gets a new cluster
                worker.cache_clear()
                yield from [f"{name} {text}"] * (label == "ours")
            print(f"{title}  {text}", flush=True)


def run(job: Job) -> Iterator[str]:
    options = job.options
    job.selected(CASES)  # fails before the files are written
    with tempfile.TemporaryDirectory() as scratch:
        wanted = _TIMES_THE_MEMORY * WORKERS * options.memory * 10**6
        count = 10 * math.ceil(wanted / (8 * len(files.COLUMNS) * files.ROWS_PER_FILE) / 10)
        paths = files.write((options.folder or Path(scratch)).absolute(), count)
        size = sum(path.stat().st_size for path in paths) / 1e9
        print(f"{count} files of {size:.2f} GB in all; {WORKERS} workers of {options.memory} MB", flush=True)
        if not options.only_rival:
            yield from _fits(job, "ours", job.ours, options.memory, list(map(str, paths)))
        if options.rival:
            rival = job.stock._replace(python=options.rival)
            yield from _fits(job, "dask-ml", rival, options.rival_memory, list(map(str, paths)))
