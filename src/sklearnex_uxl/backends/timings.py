"""A table of measured times, which says what is fastest for a task. ``--tune`` writes one."""

from __future__ import annotations

import json
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from sklearnex_uxl.operations.contract import Task

FORMAT = 1
STOCK, PREFERRED = "sklearn", "onedal"
_HOST_ENGINES = (PREFERRED, "native", "blas")
_MARGIN = 1.1  # a difference under this is within a timing's noise


class Cell(NamedTuple):
    methods: tuple[str, ...]  # the one that was timed, and those that do the same work
    work: str
    dtype: str
    rows: int
    columns: int
    seconds: dict[str, float]  # by backend, or by device

    def host_seconds(self) -> float:
        return min(self.seconds.get(engine, math.inf) for engine in _HOST_ENGINES)

    def favours_stock(self) -> bool:
        return self.seconds.get(STOCK, math.inf) * _MARGIN < self.host_seconds()

    def backend(self) -> str:
        """oneDAL wherever it is within a tenth of the fastest."""
        if self.seconds.get(PREFERRED, math.inf) <= _MARGIN * self.host_seconds():
            return PREFERRED
        return min(_HOST_ENGINES, key=lambda engine: self.seconds.get(engine, math.inf))

    def favours(self, device: str) -> bool:
        return self.seconds[device] < min(self.host_seconds(), self.seconds.get(STOCK, math.inf))


def work_of(task: Task) -> str:
    """The operation, and whichever of its traits changes the method that backends use."""
    traits = task.traits
    kind = traits["measure"].base if "measure" in traits else traits.get("metric", traits.get("kernel", ""))
    return f"{task.operation} {' '.join(map(str, kind)) if isinstance(kind, tuple) else kind}".strip()


def _is_positive(value: Any) -> bool:
    return type(value) in (int, float) and 0 < value < math.inf


class Timings:
    def __init__(self, cells: Iterable[Cell], key: dict[str, Any], devices: dict[str, str]) -> None:
        """`key` describes the hardware and versions, and `devices` each device that was timed."""
        self.cells, self.key, self.devices = list(cells), key, devices
        self._series: dict[tuple[str, str, str], list[Cell]] = {}
        for cell in self.cells:
            for method in cell.methods:
                self._series.setdefault((method, cell.work, cell.dtype), []).append(cell)

    @classmethod
    def parse(cls, text: bytes) -> Timings:
        """Raises `ValueError` for anything but a whole table of this format."""
        try:
            found = json.loads(text)
            if found["format"] != FORMAT:
                raise ValueError(f"its format is {found['format']!r:.20}, not {FORMAT}")
            cells = [Cell(**{**cell, "methods": tuple(cell["methods"])}) for cell in found["cells"]]
            for cell in cells:
                numbers = cell.rows, cell.columns, cell.host_seconds(), *cell.seconds.values()
                if not all(map(_is_positive, numbers)):
                    raise ValueError("it has a size or a time that is not a positive number")
            return cls(cells, dict(found["key"]), dict(found["devices"]))
        except (AttributeError, LookupError, RecursionError, TypeError) as error:
            raise ValueError(f"it is damaged ({type(error).__name__}: {error})") from None

    def text(self) -> str:
        """JSON, with a cell to a line."""
        head = json.dumps({"format": FORMAT, "key": self.key, "devices": self.devices})[:-1]
        cells = ",\n".join(json.dumps(cell._asdict()) for cell in self.cells)
        return f'{head}, "cells": [\n{cells}\n]}}\n'

    def near_size(self, method: str, work: str, dtype: str, rows: int, columns: int) -> Cell | None:
        """At the closest width, the longest input that is no more than twice as large."""
        if not (series := self._series.get((method, work, dtype))):
            return None
        width = min((cell.columns for cell in series), key=lambda each: abs(math.log(each / columns)))
        most = 2 * rows * min(1, columns / width)
        fitting = (cell for cell in series if cell.columns == width and cell.rows <= most)
        return max(fitting, key=lambda cell: cell.rows, default=None)

    def near(self, task: Task) -> Cell | None:
        if task.layout in ("sparse", "device"):
            return None
        return self.near_size(task.method, work_of(task), task.dtype, task.rows, task.columns)

    def favours_stock(self, task: Task) -> bool:
        """Only close to a size that was timed, since our gain grows with the size."""
        if (cell := self.near(task)) is None or not cell.favours_stock():
            return False
        return task.rows <= 2 * cell.rows and 1 / 2 <= task.columns / cell.columns <= 2
