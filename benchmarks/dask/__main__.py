"""Times the fits, and measures their peak memory at a tenth of the rows and at all of them."""

from __future__ import annotations

import argparse
import json
import math
import os
import queue
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.dask import files
from benchmarks.dask.contestant import CASES, WORKERS
from benchmarks.machine import restart_without_handicaps

_TIMES_THE_MEMORY = 4
_START_UP = 120  # seconds


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dask", description=__doc__)
    parser.add_argument("-k", action="append", choices=list(CASES), help="an estimator; by default all")
    parser.add_argument("--rival", help="the Python of an environment with dask-ml")
    parser.add_argument("--only-rival", action="store_true")
    parser.add_argument("--tenth", action="store_true", help="fit only a tenth of the rows")
    parser.add_argument("--memory", type=int, default=600, help="each worker's limit in MB")
    parser.add_argument("--rival-memory", type=int, default=800, help="dask-ml's imports need more")
    parser.add_argument("--patience", type=float, default=600, help="seconds after which a fit is stopped")
    parser.add_argument("--folder", type=Path, help="keep the files here, for another run")
    return parser.parse_args()


def _results(command: list[str], patience: float) -> Iterator[dict[str, Any]]:
    """The contestant's results, until it ends or one of its fits takes too long."""
    lines: queue.Queue[str] = queue.Queue()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True) as process:

        def listen() -> None:
            for line in process.stdout or ():
                lines.put(line)
            lines.put("")

        threading.Thread(target=listen, daemon=True).start()
        try:
            while started := lines.get(timeout=_START_UP):
                if not (found := lines.get(timeout=patience)):
                    return
                yield {**json.loads(started), **json.loads(found)}
        except queue.Empty:
            yield {}
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # its workers too


def _race(python: str, engine: str, memory: int, paths: list[Path], options: argparse.Namespace) -> None:
    names = [name for name in options.k or CASES if engine == "ours" or name != "read"]
    sizes, patience = [len(paths) // 10, len(paths)][: 1 if options.tenth else 2], options.patience
    fits = [f"{name}:{size}" for name in names for size in sizes]
    while fits:
        command = [python, "-m", "benchmarks.dask.contestant", engine, str(memory), ",".join(fits)]
        count = len(fits)
        for found in _results([*command, *map(str, paths)], patience):
            name, size = fits.pop(0).split(":")
            text = f"stopped after {patience:.0f} s"
            if found:
                text = (
                    f"{found['seconds']:7.2f} s  peak MB: worker {found['worker_mb']:4.0f}, "
                    f"caller {found['caller_mb']:4.0f}  quality {found['quality']:.6g}"
                )
            print(f"{engine:8} {name:19} {int(size) * files.ROWS_PER_FILE:>11,} rows  {text}", flush=True)
        if len(fits) == count:
            print(f"{engine:8} {fits.pop(0)} failed", flush=True)


def main() -> None:
    options = _options()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory() as scratch:
        wanted = _TIMES_THE_MEMORY * WORKERS * options.memory * 10**6
        count = 10 * math.ceil(wanted / (8 * len(files.COLUMNS) * files.ROWS_PER_FILE) / 10)
        paths = files.write(options.folder or Path(scratch), count)
        size = sum(path.stat().st_size for path in paths)
        print(
            f"{count} files of {size / 1e9:.2f} GB in all; {WORKERS} workers of {options.memory} MB",
            flush=True,
        )
        if not options.only_rival:
            _race(sys.executable, "ours", options.memory, paths, options)
        if options.rival:
            _race(options.rival, "dask-ml", options.rival_memory, paths, options)


if __name__ == "__main__":
    restart_without_handicaps()
    main()
