"""LogisticRegression's sag and saga solvers. Stock chooses the step size, keeps the state and warns."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Seam
from sklearnex_uxl.estimators.linear_model import datasets
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.solvers import Saga, SagaState, saga
from sklearnex_uxl.stock import solvers as stock

# Stock rescales within an epoch once the L2 penalty has shrunk the coefficients tenfold more than this.
_LEAST_SHRINKAGE = 1e-8


def check(model: Any, X: Any) -> Task:
    if not 0 < model.max_iter < 2**31:
        raise Declined("max_iter is zero, or out of range")
    return task("saga", X)


def _solve(
    dataset: Any,
    coefficients: Array,
    intercepts: Array,
    rows: int,
    columns: int,
    classes: int,
    tolerance: float,
    most_epochs: int,
    loss: str,
    step: float,
    l2: float,
    l1: float,
    gradient_sums: Array,
    gradients: Array,
    is_seen: Array,
    seen: int,
    fits_intercept: bool,
    intercept_sums: Array,
    intercept_rate: float,
    is_saga: bool,
    verbose: int,
) -> tuple[int, int]:
    X, labels, weights, seed = datasets.contents(dataset)
    state = SagaState(coefficients, gradient_sums, intercepts, intercept_sums, gradients, is_seen)
    if not all(each.flags.carray and (each.dtype == X.dtype or each is is_seen) for each in state):
        raise BadInput("the solver's state does not suit X")
    if loss == "squared" or (loss == "multinomial") != (classes > 1) or not 0 <= step * l2 < 1:
        raise Declined("the loss or the step is not that of a logistic fit")
    l1 = l1 if is_saga else 0
    if l1 and (1 - step * l2) ** rows < _LEAST_SHRINKAGE:  # its L1 steps then hang on where that falls
        raise Declined("the elastic net is so strong that stock rescales within an epoch")
    rates = float(step), float(l2), float(l1), float(intercept_rate * bool(fits_intercept)), float(tolerance)
    epochs = saga(X, labels, weights, state, Saga(*rates, bool(is_saga), int(most_epochs), seed))
    if epochs < 0:
        raise stock.overflow_error(-epochs)
    return int(np.count_nonzero(is_seen)), epochs


SEAMS = (datasets.SEAM, *(Seam(target, _solve) for target in stock.SAG))
