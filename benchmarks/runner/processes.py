"""An engine's processes: a whole program timed from start to exit, or a worker that runs functions."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import signal
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from benchmarks.runner.engines import Engine
from benchmarks.runner.machine import BLAS_HANDICAPS
from benchmarks.runner.timing import timed

T = TypeVar("T")
ROOT = Path(__file__).parents[2]
_EXIT_SECONDS = 10  # that an idle worker gets to clean up


class EngineError(Exception):
    """A program or a worker's function failed, or the worker ended."""


class EngineTimeout(EngineError):
    """A worker did not answer in time."""


def _start(engine: Engine, command: list[str], variables: dict[str, str], **options: Any) -> Any:
    """It inherits this thread's affinity, the one limit that BLAS, OpenMP, joblib and TBB all obey."""
    environment = {key: value for key, value in os.environ.items() if key not in BLAS_HANDICAPS}
    cpus = sorted(os.sched_getaffinity(0), reverse=True)
    os.sched_setaffinity(0, cpus[: engine.threads])
    try:
        return subprocess.Popen(command, env=environment | engine.variables() | variables, **options)
    finally:
        os.sched_setaffinity(0, cpus)


class Program(NamedTuple):
    seconds: float
    peak_mb: float  # never under this process's own, so a suite that reads it must import little
    printed: str


def run_program(engine: Engine, *arguments: str, **variables: str) -> Program:
    """Run a script, or ``-c`` and its code, as a user would, with further environment variables."""
    command = [*engine.command(), *arguments]
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:

        def run() -> tuple[int, float]:
            process = _start(engine, command, variables, stdout=output, stderr=errors)
            try:
                _, process.returncode, usage = os.wait4(process.pid, 0)
            finally:
                process.kill()
            return process.returncode, usage.ru_maxrss / 1024

        seconds, (status, peak_mb) = timed(run)
        output.seek(0)
        errors.seek(0)
        if status:
            raise EngineError(f"{' '.join(command[1:])} failed:\n{errors.read()[-1500:]}")
        return Program(seconds, peak_mb, output.read())


class Worker:
    """A patched process that runs module-level functions, whose modules it imports after the patch.

    Between calls it is suspended, since its idle threads would spin through another engine's turn.
    """

    def __init__(self, engine: Engine) -> None:
        self._connection, far_end = multiprocessing.Pipe()
        self._is_busy = False
        with far_end:
            command = [engine.python, "-m", "benchmarks.runner.worker", str(far_end.fileno())]
            self._process = _start(
                engine, command, {}, cwd=ROOT, pass_fds=[far_end.fileno()], process_group=0
            )
        self._connection.send(engine)

    def _signal(self, number: int) -> None:
        """To the processes that it has started too."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._process.pid, number)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> None:
        """Start a call, which `result` waits for. Several workers can so prepare at once."""
        self._is_busy = True
        self._signal(signal.SIGCONT)
        with contextlib.suppress(ConnectionError):  # `result` reports it
            self._connection.send((function, arguments))

    def result(self, patience: float | None = None) -> Any:
        if not self._connection.poll(patience):
            raise EngineTimeout(f"no answer in {patience:.0f} s")
        try:
            result, error = self._connection.recv()
        except (EOFError, ConnectionError):
            raise EngineError(f"the process ended with status {self._process.wait()}") from None
        self._signal(signal.SIGSTOP)
        self._is_busy = False
        if error:
            raise EngineError(error)
        return result

    def call(self, function: Callable[..., T], *arguments: Any, patience: float | None = None) -> T:
        self.submit(function, *arguments)
        return self.result(patience)

    def close(self) -> None:
        self._connection.close()
        self._signal(signal.SIGCONT)
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0 if self._is_busy else _EXIT_SECONDS)
        self._signal(signal.SIGKILL)
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def call_once(engine: Engine, function: Callable[..., T], *arguments: Any) -> T:
    """In a fresh process."""
    with Worker(engine) as worker:
        return worker.call(function, *arguments)
