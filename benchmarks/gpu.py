"""Time a GPU beside stock and our host kernels: NumPy arrays in and out, so every transfer counts.

It runs the heavy work and the core steps. Each engine has one process, so only the first call starts the GPU.
"""

from __future__ import annotations

import argparse
import importlib
import json
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from statistics import geometric_mean
from typing import Any

from benchmarks.contestant import patch
from benchmarks.gpu_workloads import HEAVY, Heavy
from benchmarks.machine import restart_without_handicaps
from benchmarks.results import CORE
from benchmarks.workload import Workload, workloads
from sklearnex_uxl import set_config

_ON_HOST = ("stock", "host")
# A first run pays for loading and compiling, so there is a second, unless the first was long.
_ENOUGH_SECONDS, _LONG_SECONDS, _MOST_RUNS = 1.0, 20.0, 25


def _chosen(words: list[str] | None) -> dict[str, Heavy]:
    names = {step.partition(".")[0] for step in CORE}
    every = HEAVY | {name: Heavy(make) for name, make in workloads().items() if name in names}
    return {name: each for name, each in every.items() if any(word in name for word in words or [""])}


def _timed(workload: Workload, recording: Callable[[], Any], least_runs: int) -> Iterator[tuple[str, Any]]:
    """For each step: its best time, the backends that took it, and the workload's quality."""
    times: dict[str, list[float]] = {step: [] for step in workload.steps}
    backends, result = {}, None
    for run in range(_MOST_RUNS):
        if sum(map(sum, times.values())) > (_ENOUGH_SECONDS if run >= least_runs else _LONG_SECONDS):
            break
        for step, action in workload.steps.items():
            with recording() as report:
                started, result = time.perf_counter(), action()
                times[step].append(time.perf_counter() - started)
            backends[step] = (
                sorted({call.backend for call in report.calls if call.device != "cpu"}) if report else []
            )
    quality = float(workload.quality(result))
    return ((step, (min(times[step]), backends[step], quality)) for step in times)


def _measure(engine: str, options: argparse.Namespace) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    recording, found = patch("stock" if engine == "stock" else "ours"), {}
    if engine not in _ON_HOST:
        importlib.import_module(engine)  # the library that is already imported drives the GPU
        set_config(target_offload="cuda:0", policy=options.policy)
    for name, heavy in _chosen(options.k).items():
        if heavy.stock or engine != "stock":
            for step, timing in _timed(heavy.make(), recording, 1 if engine == "stock" else 2):
                if name in HEAVY or f"{name}.{step}" in CORE:
                    found[f"{name}.{step}"] = timing
                    print(engine, name, step, *timing, file=sys.stderr, flush=True)
    return found


def _misses(step: str, results: dict[str, dict[str, Any]]) -> Iterator[str]:
    heavy = HEAVY.get(step.partition(".")[0], Heavy(Workload))  # type: ignore[arg-type]
    for engine in results.keys() - _ON_HOST:
        for rival, target in zip(_ON_HOST, (heavy.times_stock, heavy.times_host), strict=True):
            if (
                step in results.get(rival, {})
                and (gain := results[rival][step][0] / results[engine][step][0]) < target
            ):
                yield f"{step} is {gain:.2f} times {rival} through {engine}, and should be {target}"


def _print(results: dict[str, dict[str, Any]]) -> None:
    print(f"| Step | {' | '.join(results)} | On the GPU | Quality |\n|---|{'---:|' * len(results)}---|---|")
    for step, (_, backends, _) in [*results.values()][-1].items():
        seconds = (f"{found[step][0]:.3g}" if step in found else "" for found in results.values())
        qualities = dict.fromkeys(f"{found[step][2]:.5g}" for found in results.values() if step in found)
        print(f"| {step} | {' | '.join(seconds)} | {', '.join(backends)} | {', '.join(qualities)} |")
    first, *others = results
    for engine in others if (core := CORE & results[first].keys()) else ():
        mean = geometric_mean(results[first][step][0] / results[engine][step][0] for step in core)
        print(f"\nOver {len(core)} core steps, {engine} is {mean:.2f} times {first}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("--engines", nargs="+", default=["stock", "host", "cupy", "torch"])
    parser.add_argument("--policy", default="auto", help='"always" shows the GPU below its thresholds')
    parser.add_argument("--check", action="store_true", help="fail if a step misses its target")
    parser.add_argument("-k", action="append", help="only workloads whose name holds this")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    restart_without_handicaps()
    if options.child:
        print(json.dumps(_measure(options.child, options)))
        return
    command = [sys.executable, "-m", "benchmarks.gpu", *sys.argv[1:], "--child"]
    results = {engine: json.loads(subprocess.check_output([*command, engine])) for engine in options.engines}
    _print(results)
    if misses := [miss for step in [*results.values()][-1] for miss in _misses(step, results)]:
        print("", *misses, sep="\n")
    sys.exit(options.check and bool(misses))


if __name__ == "__main__":
    main()
