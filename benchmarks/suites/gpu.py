"""Time a GPU beside stock and our host kernels: NumPy arrays in and out, so every transfer counts.

It runs the heavy work and the core steps. The engines take turns in one process, so the GPU starts only once.
A step falls short if it misses its target in benchmarks/gpu/heavy.py.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

from benchmarks.gpu.heavy import HEAVY, Heavy
from benchmarks.reports import tables
from benchmarks.runner.engines import OURS, Engine
from benchmarks.runner.jobs import Job, add_shared
from benchmarks.runner.processes import Worker
from benchmarks.runner.timing import in_turns, settle
from benchmarks.workload import CORE, CORE_WORKLOADS, Timing, run_steps, workloads

_ON_HOST, _LIBRARIES = ("stock", "host"), ("torch", "cupy")
_ENOUGH_SECONDS, _MOST_RUNS, _MOST_FOR_STOCK = 0.8, 25, 3
# A first run pays for loading, compiling or starting workers, so there is a second, unless it was this long.
_LONG_SECONDS, _LONG_FOR_STOCK = 30.0, 3.0


def add_options(parser: argparse.ArgumentParser) -> None:
    add_shared(parser, "--device", "--check")
    parser.set_defaults(device=["cuda:0"])
    parser.add_argument("--engines", nargs="+", choices=_ON_HOST + _LIBRARIES, default=_ON_HOST + _LIBRARIES)
    parser.add_argument("--policy", default="auto", help='"always" shows the GPU below its thresholds')
    parser.add_argument("--only", choices=["heavy", "core"])


def _every() -> dict[str, Heavy]:
    return HEAVY | {name: Heavy(make) for name, make in workloads().items() if name in CORE_WORKLOADS}


def _engine(job: Job, name: str) -> Engine:
    if name in _LIBRARIES:
        return job.ours._replace(gpu_library=name, policy=job.options.policy)
    return job.stock if name == "stock" else job.ours._replace(device=None)


def goes_on(name: str, turns: dict[str, list[dict[str, Timing]]]) -> bool:
    own, is_stock = turns[name], name == "stock"
    spent = sum(timing.seconds for turn in own for timing in turn.values())
    if len(own) == 1:
        return spent < (_LONG_FOR_STOCK if is_stock else _LONG_SECONDS)
    return spent < _ENOUGH_SECONDS and not (is_stock and len(own) >= _MOST_FOR_STOCK)


def _measure(engines: dict[str, Engine], name: str) -> tuple[dict[str, dict[str, Timing]], list[float]]:
    """Each step's best timing by engine, and each engine's quality."""
    with Engine(patch=OURS).applied():
        workload = _every()[name].make()
    qualities: dict[str, float] = {}

    def take_turn(key: str) -> dict[str, Timing]:
        with engines[key].applied():
            timings, result = run_steps(workload, engines[key])
            if key not in qualities:
                qualities[key] = float(workload.quality(result))
        if key == "stock":
            settle()
        return timings

    turns = in_turns({key: partial(take_turn, key) for key in engines}, _MOST_RUNS, goes_on)
    best = {step: {key: min(turn[step] for turn in turns[key]) for key in engines} for step in workload.steps}
    return best, list(qualities.values())


def misses(step: str, heavy: Heavy, seconds: dict[str, float]) -> Iterator[str]:
    for engine in sorted(seconds.keys() - _ON_HOST):
        for rival, target in zip(_ON_HOST, (heavy.times_stock, heavy.times_host), strict=True):
            if rival in seconds and (gain := seconds[rival] / seconds[engine]) < target:
                yield f"{step} is {gain:.2f} times {rival} through {engine}, and should be {target}."


def run(job: Job) -> Iterator[str]:
    options, every = job.options, _every()
    names = [name for name in job.selected(every) if options.only != ("core" if name in HEAVY else "heavy")]
    print(tables.header("Step", *(f"{key}:" for key in options.engines), "On the GPU", "Quality"))
    core: list[dict[str, float]] = []
    with Worker(job.stock) as worker:
        for name in names:
            keys = [key for key in options.engines if every[name].stock or key != "stock"]
            measure = partial(worker.call, _measure, {key: _engine(job, key) for key in keys}, name)
            steps: dict[str, Any]
            steps, qualities = job.kept(" ".join([name, *keys, options.policy]), measure)
            quality = ", ".join(dict.fromkeys(f"{each:.5g}" for each in qualities))
            for step, timings in ((f"{name}.{step}", timings) for step, timings in steps.items()):
                if name in HEAVY or step in CORE:
                    seconds = {key: Timing(*timing).seconds for key, timing in timings.items()}
                    cells = (f"{seconds[key]:.3g}" if key in keys else "" for key in options.engines)
                    backends = ", ".join(Timing(*timings[keys[-1]]).gpu_backends)
                    print(tables.line(step, *cells, backends, quality), flush=True)
                    core += [seconds] * (step in CORE)
                    yield from misses(step, every[name], seconds)
    first, *others = options.engines
    for key in others if core else ():
        mean = geometric_mean(seconds[first] / seconds[key] for seconds in core)
        print(f"\nOver {len(core)} core steps, {key} is {mean:.2f} times {first}.")
