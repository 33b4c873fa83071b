"""Times the sweep's cells, in a worker for each engine and number of threads."""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

from benchmarks.runner.engines import OURS, PEER, Engine
from benchmarks.runner.memory import peak_mb, reset_peak_mb
from benchmarks.runner.processes import EngineError, EngineTimeout, Worker
from benchmarks.runner.timing import best_time, timed
from benchmarks.sweep.cells import Cell, answer_of, attributes_of, call_of, is_the_peers

_ENOUGH_SECONDS = 0.015
_LONG_SECONDS = 0.1  # a first call that takes this long is not repeated

_imported_mb = functools.cache(peak_mb)


def _best_after(first: float, call: Callable[[], Any]) -> float:
    return first if first >= _LONG_SECONDS else min(first, best_time(call, sys.maxsize, _ENOUGH_SECONDS))


def _measure(engine: Engine, cell: Cell, answer: bool, settings: dict[str, str]) -> dict[str, Any]:
    package: Any = None if engine.patch == PEER else importlib.import_module(OURS)
    # Stock would take minutes over some models that are needed only to predict.
    training = package.accelerated if package else contextlib.nullcontext
    imported_mb = _imported_mb()
    if engine.patch == PEER and not is_the_peers(cell):
        return {"error": "the peer leaves this to stock"}
    call = call_of(cell, training)
    if answer:
        result = call()
        return {"answer": answer_of(cell, result), "attributes": attributes_of(result)}
    if settings.pop("patch", "on") == "off":
        package.unpatch_sklearn()
        try:
            return {"seconds": _best_after(timed(call)[0], call)}
        finally:
            engine.install()
    with package.config_context(**settings) if settings else contextlib.nullcontext():
        before = reset_peak_mb()
        with engine.recording() as report:
            first = timed(call)[0]
        # What a program that made only this call would need: the libraries, X, and the call's own.
        megabytes = imported_mb + cell.megabytes + peak_mb() - before
        backend = report.calls[-1].backend if report and report.calls else "sklearn"
        return {"seconds": _best_after(first, call), "backend": backend, "megabytes": megabytes}


def _reply(*request: Any) -> dict[str, Any]:
    try:
        return _measure(*request)
    except Exception as error:
        return {"error": f"{type(error).__name__}: {error}"}


class Timer:
    def __init__(self, engines: dict[str, Engine], patience: float) -> None:
        self.engines = engines
        self._patience = patience  # in seconds
        self._workers: dict[Engine, Worker] = {}

    def ask(self, name: str, cell: Cell, *, answer: bool = False, **settings: str) -> dict[str, Any]:
        """The cell's ``seconds`` and ``backend``, its ``answer``, or an ``error`` that may be ``late``."""
        if (engine := self.engines[name]._replace(threads=cell.threads)) not in self._workers:
            self._workers[engine] = Worker(engine)
        try:
            return self._workers[engine].call(_reply, engine, cell, answer, settings, patience=self._patience)
        except EngineError as error:
            self._workers.pop(engine).close()
            return {"error": str(error), "late": isinstance(error, EngineTimeout)}

    def close(self) -> None:
        for worker in self._workers.values():
            worker.close()
