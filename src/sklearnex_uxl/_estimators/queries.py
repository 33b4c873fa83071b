"""When a method that applies a fitted matrix to X gains. On small input, the gain is in the validation."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._estimators.validators import is_pandas
from sklearnex_uxl._operations.contract import Task

# Set by `python -m benchmarks.sweep -k predict -k transform`.
# A smaller array would save some 50 microseconds, and a program's first accelerated call costs a thousand
# times that. A data frame of any size saves ten times more.
FEWEST_ROWS = 500
HEAVY = 50_000  # fitted values, from which preparing them takes ROWS_FOR_HEAVY to repay
ROWS_FOR_HEAVY = 2_000
WIDEST = 128  # the smaller side of a projection's matrix

_SPARSE = (sparse.csr_array, sparse.csr_matrix)


def is_small_or_sparse(X: Any, keywords: object = None, fewest_rows: int = FEWEST_ROWS) -> bool:
    return X.shape < (fewest_rows,) if type(X) is np.ndarray else type(X) in _SPARSE


def shape_worth_a_query(X: Any) -> tuple[int, int]:
    """The first step of a check, since it declines the most calls."""
    shape = shape_of(X)
    worth(shape[0] >= FEWEST_ROWS or is_pandas(X))
    return shape


def worth_preparing(rows: int, fitted_values: int) -> None:
    worth(
        fitted_values < HEAVY or rows >= ROWS_FOR_HEAVY,
        "with so few rows, preparing the model is most of the work",
    )


def projection_task(X: Any, outputs: int, widest: int = WIDEST) -> Task:
    """The task of projecting X on `outputs` directions."""
    found = task("project", X, outputs=outputs)
    worth_preparing(found.rows, found.columns * outputs)
    worth(
        min(found.columns, outputs) <= widest,
        "the work is one large matrix product, which stock does as fast",
    )
    return found
