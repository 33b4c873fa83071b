"""What any of the pairwise functions asks for, whether that is worth taking, and the answer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from sklearn.metrics.pairwise import check_pairwise_arrays

from sklearnex_uxl._dispatch.call import current_call
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._estimators.inputs import as_floats, validating
from sklearnex_uxl._operations.contract import Array, BadInput, Task
from sklearnex_uxl._operations.pairwise import Measure, closest_rows, pair_matrix
from sklearnex_uxl._stock.namespaces import keeps_manhattan_dtype

# Set by `python -m benchmarks.sweep -k distances -k kernel`, with --dtype float32 too.
_PAIR_COST = 16  # finishing a pair costs about as much as this many columns
_ROW_COST = 8  # reading a row costs about as much as this many pairs
SMALLEST = 1_000_000  # pairs * columns, with those two costs
SMALLEST_PRODUCT = 10_000_000  # the same, where stock does little but multiply matrices
FEWEST_ROWS = 64  # of the matrix that vectors run across
MOST_COLUMNS = 4_096  # of a matrix product; wider panels leave the cache
DEEP = 1_024  # columns, beyond which the product outweighs the passes that follow it
THIN = 32  # rows, up to which stock's product costs less than its search for NaN
LARGE_SQUARE = 1_000  # rows, from which stock's copying of one triangle to the other is slow

# What stock computes by a matrix product. SciPy computes the rest.
_BY_PRODUCT = ("product", "cosine", "expansion")


class Request(NamedTuple):
    X: Any
    Y: Any
    measure: Measure
    n_jobs: int | None = None


def _beats_blas(request: Request, found: Task, others: int) -> bool:
    """Whether there is more to gain than on a bare matrix product, where BLAS is as fast."""
    (X, Y, measure, _), rows, columns = request, found.rows, found.columns
    if columns > MOST_COLUMNS:
        return False
    if min(rows, others) <= min(THIN, columns):
        return True
    symmetric, is_bare = Y is None or Y is X, measure.base == "product" and measure.finish == "none"
    if symmetric and rows >= max(LARGE_SQUARE, 2 * columns):
        return not is_bare or found.layout != "F"
    if measure.base == "product":
        return not is_bare and columns <= DEEP // 2
    if measure.base == "expansion":
        # Stock's search for the closest rows is a bare product unless X lies by row.
        searches = found.operation == "closest_rows" and found.layout == "C"
        return columns <= DEEP or found.dtype == "float32" or searches
    return measure.finish == "clip" or 2 * (rows + others) * columns >= rows * others


def _check(operation: str, request: Request) -> Task:
    X, Y, measure, _ = request
    rows, columns = shape_of(X)
    others, other_columns = (rows, columns) if Y is None else shape_of(Y)
    work = (rows * others + _ROW_COST * (rows + others)) * (columns + _PAIR_COST)
    worth(work >= (SMALLEST_PRODUCT if measure.base in ("product", "expansion") else SMALLEST))
    worth(
        (max(rows, others) if operation == "pair_matrix" else rows) >= FEWEST_ROWS,
        "there are too few rows to gain",
    )
    if columns != other_columns:
        raise BadInput("X and Y have different columns")
    found = task(operation, X, base=measure.base, others=others)
    if Y is not None and Y is not X and task(operation, Y).dtype == "float64":
        found = found._replace(dtype="float64")
    worth(
        measure.base not in _BY_PRODUCT or _beats_blas(request, found, others),
        "stock's time goes to a matrix product, which is as fast as ours",
    )
    return found


def _validated(request: Request) -> tuple[Array, Array]:
    with validating():
        X, Y = check_pairwise_arrays(request.X, request.Y, ensure_all_finite=False)
    checked = as_floats(X)
    return checked, checked if Y is X else as_floats(Y)


def matrix(request: Request) -> Array:
    measure, (X, Y) = request.measure, _validated(request)
    by_product = measure.base in _BY_PRODUCT
    with validating():
        several_jobs = effective_n_jobs(request.n_jobs) != 1
    # Stock's products use every thread, whatever `n_jobs` is. SciPy's results are float64, but stock
    # gathers those of several jobs in the dtype of X.
    current_call().n_jobs = None if by_product else request.n_jobs
    keeps_dtype = by_product or several_jobs or (measure.base == "manhattan" and keeps_manhattan_dtype())
    out = pair_matrix(X, Y, measure, X.dtype if keeps_dtype else np.float64)
    if Y is X and measure.finish == "clip" and not several_jobs:
        np.fill_diagonal(out, 0)
    return out


def closest(request: Request) -> tuple[Array, Array]:
    return closest_rows(*_validated(request), request.measure)


def override(
    subject: Any, ask: Callable[..., Request], operation: str, answer: Callable[[Request], Any]
) -> Override:
    """The override of the function `subject`, whose parameters `ask` has."""

    @functools.wraps(ask)
    def check(*args: Any, **kwargs: Any) -> Task:
        return _check(operation, ask(*args, **kwargs))

    return Override(subject, "__call__", check, lambda *args, **kwargs: answer(ask(*args, **kwargs)))
