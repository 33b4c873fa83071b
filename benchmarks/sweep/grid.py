"""Which cells a run times: the whole grid, or a share of it in which every axis takes its values in turn."""

from __future__ import annotations

import argparse
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

from benchmarks.sweep.axes import COUNTS, OWN, has_axis
from benchmarks.sweep.cells import Cell
from benchmarks.workload import Sweep, sweeps

_MOST_VALUES = 10**8
_LEAST_ROWS_PER_CLASS = 3


def _axes(sweep: Sweep, options: argparse.Namespace) -> list[Sequence[Any]]:
    """The values of each of a `Cell`'s fields after `columns`."""
    model = sweep.make()
    counts = [
        getattr(options, axis) if axis not in sweep.fixed and has_axis(model, axis) else [OWN]
        for axis in COUNTS
    ]
    return [options.dtype, options.order, options.threads, options.data, *counts]


def _in_turn(values: Sequence[Any], shuffler: random.Random) -> Iterator[Any]:
    """Each round has every value once. Its order is new, so that no two axes keep in step."""
    while True:
        yield from shuffler.sample(values, len(values))


def _variants(sweep: Sweep, options: argparse.Namespace) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Widths, each with one value of every other axis."""
    axes = _axes(sweep, options)
    if options.share is None:
        yield from itertools.product(options.columns, itertools.product(*axes))
        return
    # Seeded by the name, so that -k leaves an estimator's cells as they are in a run of all.
    shuffler = random.Random(f"{sweep.name} {options.seed}")
    count = math.ceil(len(options.columns) * math.prod(map(len, axes[:3])) / options.share)
    widths = sorted(itertools.islice(_in_turn(options.columns, shuffler), count))
    yield from zip(widths, zip(*(_in_turn(axis, shuffler) for axis in axes), strict=True), strict=False)


def _is_sensible(cell: Cell) -> bool:
    least_rows = max(2, _LEAST_ROWS_PER_CLASS * cell.classes) if "fit" in cell.method else 1
    return cell.rows >= least_rows and cell.rows * max(cell.columns, cell.targets) <= _MOST_VALUES


def series_of(options: argparse.Namespace) -> Iterator[list[Cell]]:
    """The cells, in lists that differ only in their rows."""
    for sweep in sweeps():
        words = options.k or [""]
        methods = [each for each in sweep.methods if any(word in f"{sweep.name}.{each}" for word in words)]
        for (columns, variant), method in itertools.product(_variants(sweep, options), methods):
            cells = (Cell(sweep.name, method, rows, columns, *variant) for rows in options.rows)
            if series := list(filter(_is_sensible, cells)):
                yield series
