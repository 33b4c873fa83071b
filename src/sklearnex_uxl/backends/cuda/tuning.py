"""This backend's table, with the measures that it adds."""

from __future__ import annotations

import math

from sklearnex_uxl.backends import offloading
from sklearnex_uxl.backends.tuning import Measure, Table
from sklearnex_uxl.operations.contract import Declined


def _rows_per(trait: str) -> Measure:
    return lambda task: task.rows / (value() if callable(value := task.traits.get(trait, 1)) else value)


def _has_fast_doubles(device: str) -> bool:
    """A card that cannot be asked says why when its kernel is tried."""
    from sklearnex_uxl.backends.cuda import card

    try:
        return card.named(device).double_slowdown <= 4
    except Declined:
        return True


def table_for(device: str) -> Table:
    return Table(
        __file__,
        {
            **offloading.MEASURES,
            **{f"rows_per_{name}": _rows_per(name) for name in ("classes", "leaves", "nodes", "others", "C")},
            "has_fast_doubles": lambda task: _has_fast_doubles(device),
            "p": lambda task: getattr(task.traits.get("metric"), "p", math.nan),
            "thread_rows": lambda task: task.rows * task.threads,
            "walks": lambda task: task.rows * task.traits.get("trees", 1),
        },
    )
