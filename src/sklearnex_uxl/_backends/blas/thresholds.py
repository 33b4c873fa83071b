"""The `should_run` of a kernel that competes with stock."""

from __future__ import annotations

import math
from collections.abc import Callable

from sklearnex_uxl._operations.contract import Task

_AS_FAST = "without the compiled kernels, stock is as fast"


def never(task: Task) -> str:
    return _AS_FAST


def beyond(rows: int, values: int = 0, most_columns: float = math.inf) -> Callable[[Task], str | None]:
    def should_run(task: Task) -> str | None:
        gains = task.rows >= rows and task.rows * task.columns >= values and task.columns <= most_columns
        return None if gains else f"{_AS_FAST} on input of this shape"

    return should_run
