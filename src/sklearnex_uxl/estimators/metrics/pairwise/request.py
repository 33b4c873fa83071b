"""What any of the pairwise functions asks for, and the answer."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from scipy.sparse import issparse
from sklearn.metrics.pairwise import check_pairwise_arrays

from sklearnex_uxl.data.spec import DENSE, MATRICES, spec_of
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import sparse_pairs
from sklearnex_uxl.estimators.inputs import as_floats, validating
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.pairwise import Measure, pair_matrix
from sklearnex_uxl.stock.namespaces import keeps_manhattan_dtype

# What stock computes by a matrix product. SciPy computes the rest.
_BY_PRODUCT = ("product", "cosine", "expansion")


class Request(NamedTuple):
    X: Any
    Y: Any
    measure: Measure
    n_jobs: int | None = None
    keywords: Any = None  # with which stock's own search for the closest rows is called
    dense_output: bool = True


def _kinds(operation: str) -> frozenset[str]:
    return MATRICES if operation == "pair_matrix" else DENSE


def check_request(operation: str, request: Request) -> Task:
    X, Y, measure, *_ = request
    kinds = _kinds(operation)
    first = spec_of(X).require(kinds)
    second = first if Y is None or Y is X else spec_of(Y).require(kinds)
    if first.shape[1] != second.shape[1]:
        raise BadInput("X and Y have different columns")
    if "sparse" in (first.kind, second.kind):
        if first.kind != second.kind:
            raise Declined("one matrix is sparse, and the other is not")
        if measure.base not in sparse_pairs.BASES or not request.dense_output:
            raise Declined("this metric, or a sparse result, is not supported on sparse input")
        operation = "sparse_pairs"
    found = first.task(operation, measure=measure, others=second.shape[0], symmetric=second is first)
    return found if second is first or second.dtype == np.float32 else found._replace(dtype="float64")


def validated(request: Request) -> tuple[Array, Array]:
    with validating():
        X, Y = check_pairwise_arrays(request.X, request.Y, ensure_all_finite=False)
    checked = as_floats(X)
    return checked, checked if Y is X else as_floats(Y)


def result_dtype(measure: Measure, dtype: Any, several_jobs: bool = False) -> Any:
    """SciPy's results are float64, but stock gathers those of several jobs in the dtype of X."""
    is_own = measure.base in _BY_PRODUCT or (measure.base == "manhattan" and keeps_manhattan_dtype())
    return dtype if is_own or several_jobs else np.float64


def matrix(request: Request) -> Array:
    measure, (X, Y) = request.measure, validated(request)
    with validating():
        several_jobs = effective_n_jobs(request.n_jobs) != 1
    # Stock's products use every thread, whatever `n_jobs` is.
    current_call().n_jobs = None if measure.base in _BY_PRODUCT else request.n_jobs
    if issparse(X):
        if measure.base == "manhattan" and not X.indices.dtype == Y.indices.dtype == np.int32:
            raise BadInput("stock's Manhattan distances take only 32-bit indices")
        comparer = sparse_pairs.Comparer(Y, measure, X.shape[0])
        has_zeros = Y is X and (
            measure.base == "expansion" or (measure.finish == "clip" and not several_jobs)
        )
        out = comparer.matrix(comparer.rows(X), np.arange(X.shape[0]) if has_zeros else None)
        return out.astype(X.dtype, copy=False) if several_jobs else out
    out = pair_matrix(X, Y, measure, result_dtype(measure, X.dtype, several_jobs))
    if Y is X and measure.finish == "clip" and not several_jobs:
        np.fill_diagonal(out, 0)
    return out


def override(
    subject: Any, ask: Callable[..., Request], operation: str, answer: Callable[[Request], Any]
) -> Override:
    """The override of the function `subject`, whose parameters `ask` has."""

    @functools.wraps(ask)
    def check(*args: Any, **kwargs: Any) -> Task:
        return check_request(operation, ask(*args, **kwargs))

    def run(*args: Any, **kwargs: Any) -> Any:
        return answer(ask(*args, **kwargs))

    return Override(subject, "__call__", check, run, accepts=_kinds(operation))
