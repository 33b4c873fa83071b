"""Time each estimator over a grid, to set the dispatch thresholds and to check them.

A line gives stock's time, then how many times faster the peer and this package are, and the backend that
was chosen. A cell under 0.9 times stock is marked SLOWER. One under 0.9 times the peer is marked BEHIND,
unless the peer's answer or model is not stock's, and then the line says how. One that needs over 1.25 times
stock's memory is marked HEAVY. Any mark fails the run.

The classes are a classifier's, or a model's clusters or mixture components. The targets are those of a
regressor that takes several. The neighbours are n_neighbors, min_samples or three times the perplexity.
For each, 0 leaves the estimator as its sweep declares it, with three classes and one target.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import itertools
import sys

from benchmarks.machine import restart_without_handicaps
from benchmarks.sweep.axes import COUNTS
from benchmarks.sweep.cells import LAYOUTS, Cell
from benchmarks.sweep.data import KINDS
from benchmarks.sweep.engines import Engines
from benchmarks.sweep.grid import series_of
from benchmarks.sweep.verdict import Verdict, judge

_PATIENCE = 20  # times --limit, or seconds if that is more: then a call is given up
_ENOUGH_ROWS = 1_000  # if stock refuses this many, it is not for want of rows


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("-k", action="append", help="only those whose name.method holds this")
    parser.add_argument("--peer", help="a Python that has scikit-learn-intelex")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 1_000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 20, 200, 2_000])
    for flag, choices in (("dtype", ("float64", "float32")), ("order", LAYOUTS), ("threads", ("all", "one"))):
        parser.add_argument(f"--{flag}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--data", nargs="+", choices=KINDS, default=KINDS)
    for axis, counts in COUNTS.items():
        parser.add_argument(f"--{axis}", type=int, nargs="+", default=counts, help=f"default: {counts}")
    parser.add_argument("--backends", nargs="*", default=[], help="also time each of these, forced")
    parser.add_argument(
        "--limit", type=float, default=1.0, help="stop adding rows before stock would take this many seconds"
    )
    parser.add_argument(
        "--share",
        type=int,
        help="give each method and width one in this many of the dtypes, orders and threads, and each of"
        " those one kind of data and one number of classes, targets and neighbours, all in rotation",
    )
    parser.add_argument("--seed", type=int, default=0, help="another seed gives another share")
    return parser.parse_args(arguments)


def _line(engines: Engines, cell: Cell, verdict: Verdict, backends: list[str]) -> str:
    stock = verdict.seconds["stock"]

    def ratio(label: str, seconds: float | None) -> str:
        return f"  {label} {f'{stock / seconds:.2f}' if seconds else '-':>6}"

    text = f"{cell} {stock * 1000:9.2f} ms"
    for backend in backends:
        forced = engines.ask("ours", cell, policy="always", backend=backend)
        text += ratio(backend, forced["seconds"] if forced.get("backend") == backend else None)
    text += "".join(ratio(each, verdict.seconds.get(each)) for each in engines.pythons if each != "stock")
    return " ".join([text, verdict.backend, verdict.fault, verdict.remark]).rstrip()


def main() -> None:
    options = parse_options(sys.argv[1:])
    restart_without_handicaps()
    pythons = {"stock": sys.executable, "peer": options.peer, "ours": sys.executable}
    faults: collections.Counter[str] = collections.Counter()
    installed = {name: path for name, path in pythons.items() if path}
    with contextlib.closing(Engines(installed, _PATIENCE * max(1, options.limit))) as engines:
        for series in series_of(options):
            times = [0.0]
            for cell, following in itertools.pairwise([*series, series[-1]]):
                if (verdict := judge(engines, cell)) is None:
                    if cell.rows >= _ENOUGH_ROWS:
                        break
                    continue
                print(_line(engines, cell, verdict, options.backends), flush=True)
                faults[verdict.fault] += 1
                times.append(verdict.seconds["stock"])
                # The next size takes longer by the rows' ratio, or by the last growth if that was steeper.
                growth = max(following.rows / cell.rows, times[-1] / times[-2] if times[-2] else 0)
                if times[-1] * (growth if cell.rows > 1 else 1) > options.limit:
                    break
    marked = {fault: count for fault, count in faults.items() if fault}
    print(f"{faults.total()} cells", *(f"{count} {fault}" for fault, count in marked.items()), sep=", ")
    raise SystemExit(bool(marked) or not faults)


if __name__ == "__main__":
    main()
