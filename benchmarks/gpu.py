"""Time a GPU beside stock and our host kernels: NumPy arrays in and out, so every transfer counts.

It runs the heavy work and the core steps. The engines take turns in one process, so the GPU starts only once.
"""

from __future__ import annotations

import argparse
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from statistics import geometric_mean
from typing import Any, NamedTuple
from unittest import mock

from benchmarks.gpu_workloads import HEAVY, Heavy
from benchmarks.machine import restart_without_handicaps
from benchmarks.results import CORE
from benchmarks.workload import Workload, workloads
from sklearnex_uxl import accelerated, config_context
from sklearnex_uxl.devices import discovery
from sklearnex_uxl.dispatch.profile import Recording, recording

_ON_HOST = ("stock", "host")
_ENOUGH_SECONDS, _MOST_RUNS = 0.8, 25
# A first run pays for loading, compiling or starting workers, so there is a second, unless it was this long.
_LONG_SECONDS, _LONG_FOR_STOCK = 30.0, 3.0
_SETTLE_SECONDS = 0.15  # lets stock's threads stop spinning


class Timing(NamedTuple):
    seconds: float
    backends: list[str]  # those that ran on the GPU


def _chosen(words: list[str] | None) -> dict[str, Heavy]:
    names = {step.partition(".")[0] for step in CORE}
    every = HEAVY | {name: Heavy(make) for name, make in workloads().items() if name in names}
    return {name: each for name, each in every.items() if any(word in name for word in words or [""])}


def _engine(name: str, policy: str) -> ExitStack:
    stack = ExitStack()
    if name != "stock":
        stack.enter_context(accelerated())
    if name not in _ON_HOST:
        stack.enter_context(mock.patch.object(discovery, "_library", lambda: (discovery._kind(name), 1)))
        stack.enter_context(config_context(target_offload="cuda:0", policy=policy))
    return stack


def _run(workload: Workload) -> tuple[dict[str, Timing], Any]:
    timings, result = {}, None
    for step, action in workload.steps.items():
        with recording(Recording()) as report:
            started, result = time.perf_counter(), action()
            seconds = time.perf_counter() - started
        timings[step] = Timing(
            seconds, sorted({call.backend for call in report.calls if call.device != "cpu"})
        )
    return timings, result


def _race(
    workload: Workload, engines: list[str], policy: str
) -> tuple[dict[str, dict[str, Timing]], list[float]]:
    """Each step's best timing by engine, and each engine's quality."""
    runs: dict[str, list[dict[str, Timing]]] = {engine: [] for engine in engines}
    qualities = []
    for turn in range(_MOST_RUNS):
        for engine, own in runs.items():
            spent = sum(timing.seconds for run in own for timing in run.values())
            if engine == "stock" and turn >= 3:
                continue
            long = _LONG_FOR_STOCK if engine == "stock" else _LONG_SECONDS
            if spent < (long if turn == 1 else _ENOUGH_SECONDS):
                with _engine(engine, policy):
                    timings, result = _run(workload)
                    qualities += [] if turn else [float(workload.quality(result))]
                own.append(timings)
                time.sleep(_SETTLE_SECONDS * (engine == "stock"))
    return {
        step: {engine: min(run[step] for run in runs[engine]) for engine in engines}
        for step in workload.steps
    }, qualities


def _misses(step: str, heavy: Heavy, timings: dict[str, Timing]) -> Iterator[str]:
    for engine in sorted(timings.keys() - _ON_HOST):
        for rival, target in zip(_ON_HOST, (heavy.times_stock, heavy.times_host), strict=True):
            if rival in timings and (gain := timings[rival].seconds / timings[engine].seconds) < target:
                yield f"{step} is {gain:.2f} times {rival} through {engine}, and should be {target}."


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--engines", nargs="+", default=["stock", "host", "torch", "cupy"])
    parser.add_argument("--policy", default="auto", help='"always" shows the GPU below its thresholds')
    parser.add_argument("--check", action="store_true", help="fail if a step misses its target")
    parser.add_argument("--only", choices=["heavy", "core"])
    parser.add_argument("-k", action="append", help="only workloads whose name holds this")
    options = parser.parse_args()
    restart_without_handicaps()
    warnings.simplefilter("ignore")
    print(f"| Step | {' | '.join(options.engines)} | On the GPU | Quality |")
    print(f"|---|{'---:|' * len(options.engines)}---|---|")
    core: list[dict[str, Timing]] = []
    misses: list[str] = []
    for name, heavy in _chosen(options.k).items():
        if options.only == ("core" if name in HEAVY else "heavy"):
            continue
        with accelerated():
            workload = heavy.make()
        engines = [engine for engine in options.engines if heavy.stock or engine != "stock"]
        steps, qualities = _race(workload, engines, options.policy)
        for step, timings in ((f"{name}.{step}", timings) for step, timings in steps.items()):
            if name in HEAVY or step in CORE:
                cells = [
                    f"{timings[each].seconds:.3g}" if each in timings else "" for each in options.engines
                ]
                cells += (
                    ", ".join(timings[engines[-1]].backends),
                    ", ".join(dict.fromkeys(f"{each:.5g}" for each in qualities)),
                )
                print(f"| {step} | {' | '.join(cells)} |", flush=True)
                core += [timings] * (step in CORE)
                misses += _misses(step, heavy, timings)
    first, *others = options.engines
    for engine in others if core else ():
        mean = geometric_mean(timings[first].seconds / timings[engine].seconds for timings in core)
        print(f"\nOver {len(core)} core steps, {engine} is {mean:.2f} times {first}.")
    print("", *misses, sep="\n")
    sys.exit(options.check and bool(misses))


if __name__ == "__main__":
    main()
