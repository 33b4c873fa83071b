"""Runs a workload under several engines, each in its own process, in turns."""

from __future__ import annotations

import json
import subprocess
import time
from pathlib import Path
from typing import Any

_MOST_ROUNDS = 5
_ENOUGH_SECONDS = 2.0  # for one engine
_SETTLE_SECONDS = 0.15  # lets the last engine's threads stop spinning


class _Contestant:
    def __init__(self, python: str, name: str, engine: str) -> None:
        self._process: Any = subprocess.Popen(
            [python, "-m", "benchmarks.contestant", name, engine],
            cwd=Path(__file__).parent.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.runs: list[dict[str, float]] = []

    def reply(self) -> Any:
        if not (line := self._process.stdout.readline()):
            raise SystemExit(f"{' '.join(self._process.args)} failed")
        return json.loads(line)

    def run(self) -> None:
        time.sleep(_SETTLE_SECONDS)
        print(file=self._process.stdin, flush=True)
        self.runs.append(self.reply())

    def finish(self) -> dict[str, Any]:
        self._process.stdin.close()
        summary = self.reply()
        self._process.wait()
        return {"seconds": {step: min(run[step] for run in self.runs) for step in self.runs[0]}, **summary}


def race(name: str, pythons: dict[str, str]) -> dict[str, Any]:
    """For each engine: each step's best time over up to five turns, the quality, and the peak memory."""
    contestants = {engine: _Contestant(python, name, engine) for engine, python in pythons.items()}
    for contestant in contestants.values():
        contestant.reply()
    for _ in range(_MOST_ROUNDS):
        for contestant in contestants.values():
            if sum(sum(run.values()) for run in contestant.runs) < _ENOUGH_SECONDS:
                contestant.run()
    return {engine: contestant.finish() for engine, contestant in contestants.items()}
