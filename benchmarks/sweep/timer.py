"""One engine's process in the sweep. Each line of input names a cell, and is answered in JSON."""

from __future__ import annotations

import contextlib
import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

from benchmarks.contestant import patch
from benchmarks.machine import peak_mb, reset_peak_mb

_ENOUGH_SECONDS = 0.015
_LONG_SECONDS = 0.1  # a first call that takes this long is not repeated


def _timed(call: Callable[[], Any]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def _best_time(call: Callable[[], Any], first: float) -> float:
    times: list[float] = []
    while first < _LONG_SECONDS and sum(times) < _ENOUGH_SECONDS:
        times.append(_timed(call))
    return min([first, *times])


def serve(engine: str) -> None:
    warnings.simplefilter("ignore")
    recording = patch(engine)
    from benchmarks.sweep.cells import Cell, answer_of, attributes_of, call_of, is_the_peers

    training: Any = contextlib.nullcontext
    if engine != "peer":
        import sklearnex_uxl

        # Stock would take minutes over some models that are needed only to predict.
        training = sklearnex_uxl.accelerated

    imported_mb = peak_mb()

    def measure(cell: Cell, answer: bool, settings: dict[str, str]) -> dict[str, Any]:
        if engine == "peer" and not is_the_peers(cell):
            return {"error": "the peer leaves this to stock"}
        call = call_of(cell, training)
        if answer:
            result = call()
            return {"answer": answer_of(cell, result), "attributes": attributes_of(result)}
        if settings.pop("patch", "on") == "off":
            sklearnex_uxl.unpatch_sklearn()
            try:
                return {"seconds": _best_time(call, _timed(call))}
            finally:
                patch(engine)
        with sklearnex_uxl.config_context(**settings) if settings else contextlib.nullcontext():
            before = reset_peak_mb()
            with recording() as report:
                first = _timed(call)
            # What a program that made only this call would need: the libraries, X, and the call's own.
            megabytes = imported_mb + cell.megabytes + peak_mb() - before
            backend = report.calls[-1].backend if report and report.calls else "sklearn"
            return {"seconds": _best_time(call, first), "backend": backend, "megabytes": megabytes}

    for line in sys.stdin:
        cell, answer, settings = json.loads(line)
        try:
            reply = measure(Cell(*cell), answer, settings)
        except Exception as error:
            reply = {"error": f"{type(error).__name__}: {error}"}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
