"""Time each estimator over a grid, to set the dispatch thresholds and to check them.

A line gives stock's time, then how many times faster the peer and this package are, and the backend that
was chosen. A cell under 0.9 times stock is marked SLOWER. One under 0.9 times the peer is marked BEHIND,
unless the peer's answer or model is not stock's, and then the line says how. One that needs over 1.25 times
stock's memory is marked HEAVY. Any mark fails the run.
"""

from __future__ import annotations

import argparse
import collections
import contextlib
import itertools
import sys
from collections.abc import Iterator

from benchmarks.machine import restart_without_handicaps
from benchmarks.sweep.cells import LAYOUTS, Cell
from benchmarks.sweep.engines import Engines
from benchmarks.sweep.verdict import Verdict, judge
from benchmarks.workload import sweeps

_MOST_VALUES = 10**8
_ENOUGH_ROWS = 1_000  # if stock refuses this many, it is not for want of rows


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    parser.add_argument("-k", action="append", help="only those whose name.method holds this")
    parser.add_argument("--peer", help="a Python that has scikit-learn-intelex")
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 100, 1_000, 10_000, 100_000, 1_000_000])
    parser.add_argument("--columns", type=int, nargs="+", default=[2, 20, 200, 2_000])
    for flag, choices in (("dtype", ("float64", "float32")), ("order", LAYOUTS), ("threads", ("all", "one"))):
        parser.add_argument(f"--{flag}", nargs="+", choices=choices, default=choices)
    parser.add_argument("--backends", nargs="*", default=[], help="also time each of these, forced")
    parser.add_argument(
        "--limit", type=float, default=1.0, help="stop adding rows before stock would take this many seconds"
    )
    parser.add_argument(
        "--share",
        type=int,
        default=1,
        help="give each method and width one in this many of the dtypes, orders and threads, in rotation",
    )
    return parser.parse_args()


def _series(options: argparse.Namespace) -> Iterator[list[Cell]]:
    """The cells, in lists that differ only in their rows."""
    # In the order of a Gray code, so that a share of them still holds each dtype, order and thread count.
    variants = [
        (dtype, layout, threads)
        for (i, layout), (j, dtype) in itertools.product(enumerate(options.order), enumerate(options.dtype))
        for threads in options.threads[:: -1 if (i + j) % 2 else 1]
    ]
    turns = itertools.count()
    for sweep in sweeps():
        next(turns)
        for columns in options.columns:
            chosen = variants[next(turns) % min(options.share, len(variants)) :: options.share]
            for variant, method in itertools.product(chosen, sweep.methods):
                if any(word in f"{sweep.name}.{method}" for word in options.k or [""]):
                    yield [
                        Cell(sweep.name, method, rows, columns, *variant)
                        for rows in options.rows
                        if rows * columns <= _MOST_VALUES and (rows > 1 or "fit" not in method)
                    ]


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
    options = _options()
    restart_without_handicaps()
    pythons = {"stock": sys.executable, "peer": options.peer, "ours": sys.executable}
    faults: collections.Counter[str] = collections.Counter()
    with contextlib.closing(Engines({name: path for name, path in pythons.items() if path})) as engines:
        for series in _series(options):
            times = [0.0]
            for cell, following in itertools.pairwise([*series, series[-1]] if series else []):
                if (verdict := judge(engines, cell)) is None:
                    if cell.rows >= _ENOUGH_ROWS:
                        break
                    continue
                print(_line(engines, cell, verdict, options.backends), flush=True)
                faults[verdict.fault] += 1
                times.append(verdict.seconds["stock"])
                # The next size takes longer by the rows' ratio, or by the last growth if that was steeper.
                growth = max(following.rows / cell.rows, times[-1] / times[-2] if times[-2] else 0)
                if cell.rows > 1 and times[-1] * growth > options.limit:
                    break
    marked = {fault: count for fault, count in faults.items() if fault}
    print(f"{faults.total()} cells", *(f"{count} {fault}" for fault, count in marked.items()), sep=", ")
    raise SystemExit(bool(marked) or not faults)


if __name__ == "__main__":
    main()
