"""Time each estimator over a grid, to set the dispatch thresholds and to check them. -k matches name.method.

A line gives stock's time, then how many times faster the peer and this package are, and the backend that
was chosen. A cell under 0.9 times stock is marked SLOWER. One under 0.9 times the peer is marked BEHIND,
unless the peer's answer or model is not stock's, and then the line says how. One that needs over 1.25 times
stock's memory is marked HEAVY. Any mark fails the run.

The classes are a classifier's, or a model's clusters or mixture components. The targets are those of a
regressor that takes several. The neighbours are n_neighbors, min_samples or three times the perplexity.
For each, 0 leaves the estimator as its sweep declares it, with three classes and one target.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.machine import cores
from benchmarks.sweep.axes import COUNTS
from benchmarks.sweep.cells import LAYOUTS, Cell
from benchmarks.sweep.data import KINDS
from benchmarks.sweep.grid import series_of
from benchmarks.sweep.timer import Timer
from benchmarks.sweep.verdict import Verdict, judge

COMPARES_THREADS = True
_PATIENCE = 20  # times --limit, or seconds if that is more: then a call is given up
_ENOUGH_ROWS = 1_000  # if stock refuses this many, it is not for want of rows


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--peer", "--device", "--check")
    parser.set_defaults(check=True, threads=[cores(), 1])
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 1_000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 20, 200, 2_000])
    for flag, choices in (("dtype", ("float64", "float32")), ("order", LAYOUTS)):
        parser.add_argument(f"--{flag}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--data", nargs="+", choices=KINDS, default=KINDS)
    for axis, counts in COUNTS.items():
        parser.add_argument(f"--{axis}", type=int, nargs="+", default=counts, help=f"default: {counts}")
    parser.add_argument("--backends", nargs="*", default=[], help="also time each of these, forced")
    parser.add_argument(
        "--limit", type=float, default=1.0, help="stop adding rows before stock would take this many seconds"
    )
    parser.add_argument(
        "--share",
        type=int,
        help="give each method and width one in this many of the dtypes, orders and threads, and each of"
        " those one kind of data and one number of classes, targets and neighbours, all in rotation",
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives another share")


def _measure(timer: Timer, cell: Cell, backends: list[str]) -> tuple[Verdict, dict[str, Any]] | None:
    """The verdict, and the seconds of each forced backend that took the call."""
    if (verdict := judge(timer, cell)) is None:
        return None
    forced = {each: timer.ask("ours", cell, policy="always", backend=each) for each in backends}
    return verdict, {each: reply["seconds"] for each, reply in forced.items() if reply.get("backend") == each}


def _line(cell: Cell, verdict: Verdict, forced: dict[str, float], columns: list[str]) -> str:
    stock, seconds = verdict.seconds["stock"], verdict.seconds | forced
    ratios = (f"  {each} {f'{stock / seconds[each]:.2f}' if each in seconds else '-':>6}" for each in columns)
    text = f"{cell} {stock * 1000:9.2f} ms{''.join(ratios)}"
    return " ".join([text, verdict.backend, verdict.fault, verdict.remark]).rstrip()


def run(job: Job) -> Iterator[str]:
    options, engines = job.options, job.engines()
    columns = [*options.backends, *(name for name in engines if name != "stock")]
    faults: collections.Counter[str] = collections.Counter()
    with contextlib.closing(Timer(engines, _PATIENCE * max(1, options.limit))) as timer:
        for series in series_of(options):
            times = [0.0]
            for cell, following in itertools.pairwise([*series, series[-1]]):
                key = " ".join([str(cell), *columns])
                if (found := job.kept(key, partial(_measure, timer, cell, options.backends))) is None:
                    if cell.rows >= _ENOUGH_ROWS:
                        break
                    continue
                print(_line(cell, verdict := Verdict(*found[0]), found[1], columns), flush=True)
                faults[verdict.fault] += 1
                times.append(verdict.seconds["stock"])
                # The next size takes longer by the rows' ratio, or by the last growth if that was steeper.
                growth = max(following.rows / cell.rows, times[-1] / times[-2] if times[-2] else 0)
                if times[-1] * (growth if cell.rows > 1 else 1) > options.limit:
                    break
    if not faults:
        raise SystemExit("No cell was timed.")
    print(f"{faults.total()} cells")
    yield from (f"{count} {fault}" for fault, count in faults.items() if fault)
