"""The shared options, and a job: one run of a suite, at one number of threads and on one device."""

from __future__ import annotations

import argparse
import json
import os
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.runner.engines import OURS, PEER, Engine
from benchmarks.runner.machine import cores
from benchmarks.runner.processes import ROOT

PAGES = ROOT / "docs" / "reference"


def thread_count(text: str) -> int:
    count = {"one": 1, "all": cores()}.get(text) or int(text)
    if not 1 <= count <= cores():
        raise argparse.ArgumentTypeError(f"{count} is not between 1 and the {cores()} CPUs available")
    return count


def python_path(text: str) -> str:
    if not (path := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return os.path.abspath(path)  # resolving its link would leave the virtual environment


_SHARED: dict[str, dict[str, Any]] = {
    "-k": {
        "action": "append",
        "metavar": "WORD",
        "help": "only those whose name holds this; may be repeated",
    },
    "--peer": {"type": python_path, "metavar": "PYTHON", "help": "a Python that has scikit-learn-intelex"},
    "--threads": {"type": thread_count, "nargs": "+", "help": 'numbers of CPUs, or "all", to try in turn'},
    "--device": {"nargs": "+", "help": "values of target_offload, such as cpu and cuda:0, to try in turn"},
    "--check": {"action": "store_true", "help": "exit with status 1 if anything falls short"},
    "--keep": {"type": Path, "metavar": "FOLDER", "help": "save results here, and reuse those already here"},
    "--publish": {
        "type": Path,
        "nargs": "?",
        "const": PAGES,
        "metavar": "FOLDER",
        "help": "write the results page, by default in docs/reference",
    },
}


def add_shared(parser: argparse.ArgumentParser, *flags: str) -> None:
    """Every suite takes -k, --threads and --keep. `flags` names the others that it takes."""
    parser.set_defaults(peer=None, device=[None], threads=[cores()], check=False, publish=None)
    for flag in ("-k", "--threads", "--keep", *flags):
        parser.add_argument(flag, **_SHARED[flag])


class Job(NamedTuple):
    options: argparse.Namespace
    threads: int
    device: str | None = None

    @property
    def stock(self) -> Engine:
        return Engine(threads=self.threads)

    @property
    def ours(self) -> Engine:
        return Engine(patch=OURS, threads=self.threads, device=self.device)

    def engines(self) -> dict[str, Engine]:
        """Stock and the peer stay on the CPU."""
        peer = {"peer": Engine(self.options.peer, PEER, self.threads)} if self.options.peer else {}
        return {"stock": self.stock, **peer, "ours": self.ours}

    def selected(self, names: Iterable[str]) -> list[str]:
        names = list(names)
        if not (chosen := [name for name in names if any(word in name for word in self.options.k or [""])]):
            raise SystemExit(f"Nothing matches -k. The names are: {', '.join(names)}")
        return chosen

    def kept(self, key: str, measure: Callable[[], Any]) -> Any:
        """What `measure` returns, as JSON gives it back. With --keep, it runs only if no earlier run has."""
        if self.options.keep is None:
            return json.loads(json.dumps(measure()))
        folder = self.options.keep / f"{self.options.suite}-{self.threads}-{self.device or 'cpu'}"
        if not (path := folder / f"{'-'.join(key.split())}.json").exists():
            folder.mkdir(parents=True, exist_ok=True)
            path.with_suffix(".part").write_text(json.dumps(measure()))
            path.with_suffix(".part").replace(path)
        return json.loads(path.read_text())
