"""The solvers for linear models, which take one row or column at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from sklearnex_uxl.backends.native.library import (
    checking_indices,
    compressed,
    kernels,
    logging_if_verbose,
    packed,
)
from sklearnex_uxl.operations.contract import Array, Kernel, NotFinite, thread_budget
from sklearnex_uxl.operations.solvers import RATES, Margins, Saga, SagaState, Sgd, SgdModels

# In the order of the kernels' enumerations.
_MARGIN_LOSSES = "logistic", "hinge", "squared_hinge", "insensitive", "squared_insensitive"
_SGD_LOSSES = (
    *("hinge", "squared_hinge", "modified_huber", "log_loss"),
    *("squared_error", "huber", "epsilon_insensitive", "squared_epsilon_insensitive"),
)

_NO_INDICES = np.empty(0, np.int32)
# With fewer entries, a dual solver keeps to one stream of draws.
_SIDE_BY_SIDE_ENTRIES = 30_000
# From so many sparse columns, a method repays sorting them by frequency.
_WIDE = {"trust_region": 4_000, "dual": 60_000}
# What a thread keeps for each row of its problem, and what all may keep if X itself is smaller.
_BYTES_PER_ROW, _SPARE_BYTES = 72, 2**26


def _rows(X: Array) -> tuple[Any, ...]:
    if sparse.issparse(X):
        return *compressed(X, X.dtype), X.shape[1]
    return packed(X, X.dtype).ravel(), _NO_INDICES, _NO_INDICES, X.shape[1]


def _columns(X: Array, order: Array, bias: float) -> tuple[Any, ...]:
    """Those rows of X by column, and then the bias."""
    rows, extra = len(order), int(bias != 0)
    if not sparse.issparse(X):
        columns = np.empty((X.shape[1] + extra, rows))
        columns[X.shape[1] :] = bias
        for first in range(0, rows, 256):
            columns[: X.shape[1], first : first + 256] = X[order[first : first + 256]].T
        return _rows(columns)
    values, indices, starts = compressed(X[order].tocsc(), np.float64)
    tails = (
        np.full(rows * extra, bias),
        np.arange(rows * extra, dtype=np.int32),
        starts[len(starts) - extra :] + rows,
    )
    return *map(np.append, (values, indices, starts), tails), rows


def _by_frequency(X: Array) -> tuple[Array, tuple[Any, ...]]:
    """The columns that a sparse X uses, the most common first, and its rows with those numbered so.

    Common words then share cache lines, and a hashed matrix's empty columns cost nothing.
    """
    values, columns, starts = compressed(X, X.dtype)
    counts = np.bincount(columns, minlength=X.shape[1])
    if len(counts) > X.shape[1]:
        raise ValueError("a sparse index is out of range")
    used = np.flatnonzero(counts)
    used = used[(255 - np.minimum(counts[used], 255)).astype(np.uint8).argsort(kind="stable")]
    numbers = np.empty(X.shape[1], np.int32)
    numbers[used] = np.arange(len(used))
    return used, (values, numbers.take(columns), starts, len(used))


def _solve_l2(
    X: Array, rows: tuple[Any, ...], data: tuple[Any, ...], margins: Margins, out: tuple[Array, Array]
) -> bool:
    loss = packed(margins.costs), _MARGIN_LOSSES.index(margins.loss), margins.epsilon
    problem, threads = (*rows, *data, *loss, margins.tolerance, margins.most_steps), thread_budget()
    if len(margins.costs) > 1:
        threads = min(threads, max(2, max(8 * X.size, _SPARE_BYTES) // (_BYTES_PER_ROW * X.shape[0])))
    if margins.method == "trust_region":
        return kernels().trust_region(*problem, *out, threads)
    return kernels().dual_descent(
        *problem, margins.seed, bool(X.size >= _SIDE_BY_SIDE_ENTRIES), *out, threads
    )


@logging_if_verbose
def solve_margins(
    X: Array, targets: Array, weights: Array, order: Array, margins: Margins
) -> tuple[Array, Array]:
    problems, extra = len(margins.costs), int(margins.bias != 0)
    with checking_indices():
        renumbers = sparse.issparse(X) and X.nnz and X.shape[1] >= _WIDE.get(margins.method, np.inf)
        renumbers = renumbers and (margins.method != "dual" or 16 * X.nnz > X.shape[1])
        used, rows = _by_frequency(X) if renumbers else (np.arange(X.shape[1]), _rows(X))
        found, steps = out = np.empty((problems, len(used) + extra)), np.empty(problems, np.int32)
        if margins.method == "l1":
            data = *_columns(X, order, margins.bias), targets[order], weights[order], packed(margins.costs)
            rules = _MARGIN_LOSSES.index(margins.loss), margins.tolerance, margins.most_steps, margins.seed
            is_finite = kernels().l1_descent(*data, *rules, *out)
        else:
            data = packed(order, np.int32), margins.bias, packed(targets), packed(weights)
            is_finite = _solve_l2(X, rows, data, margins, out)
    if not is_finite:
        raise NotFinite
    coefficients = np.zeros((X.shape[1] + extra, problems))
    coefficients[np.append(used, np.full(extra, -1))] = found.T
    return coefficients.T, steps


@logging_if_verbose
def sgd(
    X: Array,
    targets: Array,
    weights: Array,
    held_out: Array,
    score: Callable[[int, float], float],
    models: SgdModels,
    settings: Sgd,
) -> Array:
    data = *_rows(X), packed(targets, X.dtype), packed(weights, X.dtype), packed(held_out, bool)
    rules = _SGD_LOSSES.index(settings.loss), *settings[1:6], RATES.index(settings.rate), *settings[7:]
    averages = models.coefficients[:0] if models.averages is None else models.averages
    epochs = np.empty(len(models.seeds), np.int64)
    state = models.coefficients, averages, models.intercepts, epochs
    kernels().sgd(
        *data,
        packed(models.class_weights),
        packed(models.seeds, np.uint32),
        *rules,
        score,
        *state,
        thread_budget(),
    )
    return epochs


@logging_if_verbose
def saga(X: Array, labels: Array, weights: Array, state: SagaState, settings: Saga) -> int:
    rest = packed(labels, X.dtype), packed(weights, X.dtype), *settings
    with checking_indices():
        if not (sparse.issparse(X) and 0 < X.nnz < 4 * X.shape[1]):
            return kernels().saga(*_rows(X), *rest, *state)
        # Each epoch passes over every column, so those that are empty and start at zero are left out.
        used, rows = _by_frequency(X)
        own = [each[used] for each in state[:2]]
        if [*map(np.count_nonzero, own)] != [*map(np.count_nonzero, state[:2])]:
            return kernels().saga(*_rows(X), *rest, *state)
        epochs = kernels().saga(*rows, *rest, *own, *state[2:])
    state.coefficients[used], state.gradient_sums[used] = own
    return epochs


def history_products(history: Array, vector: Array) -> Array:
    out = np.empty(len(history))
    kernels().history_products(history, vector, out, thread_budget())
    return out


def history_sum(history: Array, factors: Array, scale: float, vector: Array) -> Array:
    out = np.empty(len(vector))
    kernels().history_sum(history, factors, float(scale), vector, out, thread_budget())
    return out


KERNELS = {each.__name__: Kernel(each) for each in (solve_margins, sgd, saga, history_products, history_sum)}
