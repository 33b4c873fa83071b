"""The sweep's processes: one for each engine and number of threads, of which only one runs at a time."""

from __future__ import annotations

import json
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

from benchmarks.sweep.cells import Cell


def _one_cpu() -> None:
    """The affinity is the one limit that BLAS, OpenMP, joblib and the peer's TBB all obey."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


class Engines:
    def __init__(self, pythons: dict[str, str], patience: float) -> None:
        self.pythons = pythons
        self._patience = patience  # in seconds
        self._processes: dict[tuple[str, str], Any] = {}

    def ask(self, engine: str, cell: Cell, *, answer: bool = False, **settings: str) -> dict[str, Any]:
        """The cell's ``seconds`` and ``backend``, its ``answer``, or an ``error`` that may be ``late``."""
        key = engine, cell.threads
        if key not in self._processes:
            self._processes[key] = subprocess.Popen(
                [self.pythons[engine], "-m", "benchmarks.sweep.timer", engine],
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                preexec_fn=_one_cpu if cell.threads == "one" else None,
            )
        process = self._processes[key]
        process.send_signal(signal.SIGCONT)
        print(json.dumps([cell, answer, settings]), file=process.stdin, flush=True)
        if not select.select([process.stdout], [], [], self._patience)[0]:
            self._processes.pop(key).kill()
            process.communicate()
            return {"error": f"no answer in {self._patience:.0f} s", "late": True}
        if not (line := process.stdout.readline()):
            return {"error": f"the process ended with status {self._processes.pop(key).wait()}"}
        # Its idle threads would spin through the next engine's turn.
        process.send_signal(signal.SIGSTOP)
        return json.loads(line)

    def close(self) -> None:
        for process in self._processes.values():
            process.kill()
            process.communicate()
