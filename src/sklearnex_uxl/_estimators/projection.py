"""When a method that is one affine map of X gains."""

from __future__ import annotations

from typing import Any

from sklearnex_uxl._dispatch.outline import task, worth
from sklearnex_uxl._operations.contract import Task

# Set by `python -m benchmarks.sweep -k LinearRegression.predict -k transform`.
FEWEST_ROWS = 2_000
SMALLEST = 400_000  # values read and written
WIDEST = 128  # the smaller side of the map's matrix


def projection_task(X: Any, outputs: int) -> Task:
    """The task of projecting X on `outputs` directions. Callers check `FEWEST_ROWS` before anything else."""
    found = task("project", X, outputs=outputs)
    worth(found.rows * (found.columns + outputs) >= SMALLEST)
    worth(
        min(found.columns, outputs) <= WIDEST,
        "the work is one large matrix product, which stock does as fast",
    )
    return found
