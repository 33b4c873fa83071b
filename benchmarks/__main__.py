"""Time stock scikit-learn, scikit-learn-intelex and this package side by side, and print a Markdown table."""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Iterator
from typing import Any

from benchmarks.machine import restart_without_handicaps
from benchmarks.race import race
from benchmarks.workload import workloads

_HEADINGS = [
    "Step",
    "Stock, s",
    "Peer",
    "Ours",
    "Backend",
    "On oneDAL",
    "Quality: stock, peer, ours",
    "Peak MB",
]


def _speedup(results: dict[str, Any], engine: str, step: str) -> float:
    return results["stock"]["seconds"][step] / results[engine]["seconds"][step]


def _rows(name: str, results: dict[str, Any]) -> Iterator[list[str]]:
    rivals = [results[engine] for engine in ("stock", "peer", "ours") if engine in results]
    totals = [
        ", ".join(format(each[key], form) for each in rivals)
        for key, form in (("quality", ".6g"), ("peak_mb", ".0f"))
    ]
    for step, seconds in results["stock"]["seconds"].items():
        times = {engine: f"{_speedup(results, engine, step):.1f}" for engine in results}
        if "onedal" in results and "onedal" not in results["onedal"]["backends"][step]:
            del times["onedal"]
        backends = ", ".join(results["ours"]["backends"][step])
        yield [
            f"{name}.{step}",
            f"{seconds:.3f}",
            times.get("peer", ""),
            times["ours"],
            backends,
            times.get("onedal", ""),
            *totals,
        ]
        totals = ["", ""]


def _print_row(cells: list[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--peer", help="a Python that has scikit-learn-intelex")
    parser.add_argument("--onedal", action="store_true", help='also time this package with backend="onedal"')
    parser.add_argument("-k", action="append", help="only workloads whose name holds this")
    options = parser.parse_args()
    restart_without_handicaps()
    pythons = {"stock": sys.executable, "peer": options.peer, "ours": sys.executable}
    pythons = {
        engine: python
        for engine, python in {**pythons, "onedal": options.onedal and sys.executable}.items()
        if python
    }
    speedups: dict[str, list[float]] = {engine: [] for engine in ("peer", "ours") if engine in pythons}
    if not (names := [name for name in workloads() if any(word in name for word in options.k or [""])]):
        parser.error(f"no workload matches. The names are: {', '.join(workloads())}")
    _print_row(_HEADINGS)
    _print_row(["---", "---:", "---:", "---:", "---", "---:", "---", "---"])
    for name in names:
        results = race(name, pythons)
        for row in _rows(name, results):
            _print_row(row)
        for engine, found in speedups.items():
            found += [_speedup(results, engine, step) for step in results["stock"]["seconds"]]
    means = {engine: f"{statistics.geometric_mean(found):.1f}" for engine, found in speedups.items()}
    _print_row(["geometric mean", "", means.get("peer", ""), means["ours"], "", "", "", ""])


if __name__ == "__main__":
    main()
