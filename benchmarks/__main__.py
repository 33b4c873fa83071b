"""Time stock scikit-learn, scikit-learn-intelex and this package side by side, and print a Markdown table."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from benchmarks import page
from benchmarks.machine import measure_peaks, restart_without_handicaps
from benchmarks.race import race
from benchmarks.results import HEADER, Row, means_markdown, rows_of
from benchmarks.workload import workloads


def _race(name: str, pythons: dict[str, str], folder: Path | None) -> dict[str, Any]:
    if folder is None:
        return race(name, pythons)
    if not (kept := folder / f"{name}.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(race(name, pythons)))
    return json.loads(kept.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--peer", help="a Python that has scikit-learn-intelex")
    parser.add_argument("--onedal", action="store_true", help='also time this package with backend="onedal"')
    parser.add_argument("-k", action="append", help="only workloads whose name holds this")
    parser.add_argument("--keep", type=Path, help="a folder of finished races, which lets a run go on later")
    parser.add_argument("--publish", action="store_true", help="write docs/results.md and its chart")
    options = parser.parse_args()
    if options.publish and (options.k or not options.peer):
        parser.error("--publish needs --peer, and every workload")
    restart_without_handicaps()
    chosen = {"stock": True, "peer": options.peer, "ours": True, "onedal": options.onedal}
    pythons = {name: options.peer if name == "peer" else sys.executable for name in chosen if chosen[name]}
    if not (names := [name for name in workloads() if any(word in name for word in options.k or [""])]):
        parser.error(f"no workload matches. The names are: {', '.join(workloads())}")
    peaks = measure_peaks()
    rows: list[Row] = []
    print(HEADER)
    for name in names:
        for row in rows_of(name, _race(name, pythons, options.keep), peaks):
            print(row.markdown(), flush=True)
            rows.append(row)
    print(means_markdown(rows))
    if options.publish:
        page.write(rows, peaks, options.peer)


if __name__ == "__main__":
    main()
