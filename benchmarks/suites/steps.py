"""Time single fits and predictions, as benchmarks/workloads/ defines them.

Each engine has a process of its own, and they take turns. A time is the best of five turns, or of as many
as start within two seconds. A step falls short if it is under 0.9 times stock's speed.

--publish writes the page of the core steps with --core, that of the other workloads with --others, and
otherwise both.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

from benchmarks.peaks import Peaks, measure_peaks
from benchmarks.reports import steps as report
from benchmarks.reports import tables
from benchmarks.runner.engines import Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.memory import peak_mb
from benchmarks.runner.processes import EngineError, Worker, call_once
from benchmarks.runner.timing import in_turns
from benchmarks.workload import CORE_WORKLOADS, families, family, run_steps

_MOST_ROUNDS = 5
_ENOUGH_SECONDS = 2.0  # for one engine
_LEAST_RATIO = 0.9

_loaded: dict[str, Any] = {}  # in a worker: its workload, and the last step's result


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--peer", "--device", "--check", "--publish")
    parser.add_argument("--onedal", action="store_true", help='also time this package with backend="onedal"')
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--core", action="store_true", help="only the workloads that hold a core step")
    part.add_argument("--others", action="store_true", help="only the rest")
    parser.add_argument("--large", action="store_true", help="also those that only scale another one up")


def _load(module: str, name: str) -> None:
    _loaded["workload"] = family(module).WORKLOADS[name]()


def _take_turn(engine: Engine) -> dict[str, Any]:
    _loaded["result"] = None
    timings, _loaded["result"] = run_steps(_loaded["workload"], engine)
    return timings


def _summarise(engine: Engine) -> dict[str, Any]:
    workload, peak = _loaded["workload"], peak_mb()
    needs = {step: workload.needs(step) for step in workload.steps if not engine.patch}
    return {
        "quality": float(workload.quality(_loaded["result"])),
        "peak_mb": peak,
        "needs": {step: counts and list(map(float, counts)) for step, counts in needs.items()},
    }


def _goes_on(key: str, turns: dict[str, list[dict[str, Any]]]) -> bool:
    return sum(timing.seconds for turn in turns[key] for timing in turn.values()) < _ENOUGH_SECONDS


def measure(engines: dict[str, Engine], module: str, name: str) -> dict[str, Any]:
    """For each engine: each step's best time and its backends, the quality, and the peak memory."""
    with ExitStack() as stack:
        workers = {key: stack.enter_context(Worker(engine)) for key, engine in engines.items()}
        for worker in workers.values():
            worker.submit(_load, module, name)
        for worker in workers.values():
            worker.result()
        runs = {key: partial(worker.call, _take_turn, engines[key]) for key, worker in workers.items()}
        turns = in_turns(runs, _MOST_ROUNDS, _goes_on)
        for key, worker in workers.items():
            worker.submit(_summarise, engines[key])
        return {
            key: {
                "seconds": {step: min(turn[step].seconds for turn in own) for step in own[0]},
                "backends": {step: timing.backends for step, timing in own[-1].items()},
                **workers[key].result(),
            }
            for key, own in turns.items()
        }


def chosen(job: Job) -> dict[str, str]:
    """Each workload's family."""
    options = job.options
    every = {
        name: key
        for key, module in families().items()
        for name in module.WORKLOADS
        if (options.large or name not in getattr(module, "LARGE", ()))
        and not (options.others if name in CORE_WORKLOADS else options.core)
    }
    return {name: every[name] for name in job.selected(every)}


def _publish(job: Job, rows: list[report.Row], peaks: Peaks) -> None:
    if core := [row for row in rows if row.step.partition(".")[0] in CORE_WORKLOADS]:
        report.publish_core(job, core, peaks)
    if others := [row for row in rows if row not in core]:
        titles = {key: getattr(module, "TITLE", key) for key, module in families().items()}
        report.publish_families(job, others, peaks, titles)


def run(job: Job) -> Iterator[str]:
    options, engines, names = job.options, job.engines(), chosen(job)
    if options.publish and (options.large or not (options.peer or options.others)):
        raise SystemExit("--publish takes no --large, and needs --peer for the core steps")
    if options.onedal:
        engines["onedal"] = job.ours._replace(backend="onedal")
    peaks = Peaks(*job.kept("peaks", partial(call_once, job.stock, measure_peaks)))
    rows: list[report.Row] = []
    failed = []
    for name, module in names.items():
        try:
            results = job.kept(" ".join([name, *engines]), partial(measure, engines, module, name))
        except EngineError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed.append(name)
            continue
        for row in report.rows_of(module, name, results, peaks):
            if not rows:
                print(tables.header(*row.cells()))
            print(tables.line(*row.cells().values()), flush=True)
            rows.append(row)
            if row.speedups["ours"] < _LEAST_RATIO:
                yield f"{row.step} is {row.speedups['ours']:.2f} times stock"
    if failed:
        raise SystemExit(f"These failed: {', '.join(failed)}")
    print(tables.row(rows[0].cells(), report.mean_cells(rows)))
    if options.publish:
        _publish(job, rows, peaks)
