"""One engine's process in a race. It runs the workload once for each line of input, and answers in JSON."""

from __future__ import annotations

import contextlib
import importlib
import json
import sys
import time
import warnings
from typing import Any

from benchmarks.machine import peak_mb


def patch(engine: str) -> Any:
    """Returns what records a step's calls."""
    if engine == "peer":
        importlib.import_module("sklearnex").patch_sklearn(verbose=False)
    if engine in ("stock", "peer"):
        return contextlib.nullcontext
    import sklearnex_uxl
    from sklearnex_uxl.dispatch.profile import Recording, recording

    sklearnex_uxl.patch_sklearn(verbose=False)
    sklearnex_uxl.set_config(backend="onedal" if engine == "onedal" else "auto")
    return lambda: recording(Recording())  # a whole profile's timers would be timed too


def serve(name: str, engine: str) -> None:
    warnings.simplefilter("ignore")
    recording = patch(engine)
    from benchmarks.workload import workloads

    workload, backends, result = workloads()[name](), {}, None
    print("{}", flush=True)
    for _ in sys.stdin:
        seconds = {}
        for step, action in workload.steps.items():
            with recording() as report:
                started = time.perf_counter()
                result = action()
                seconds[step] = time.perf_counter() - started
            backends[step] = sorted({call.backend for call in report.calls}) if report else []
        print(json.dumps(seconds), flush=True)
    peak = peak_mb()  # not getrusage's, which starts from the parent's
    summary = {"quality": float(workload.quality(result)), "peak_mb": peak, "backends": backends}
    if engine == "stock":
        summary["needs"] = {step: workload.needs(step) for step in workload.steps}
    print(json.dumps(summary, default=float))


if __name__ == "__main__":
    serve(*sys.argv[1:])
