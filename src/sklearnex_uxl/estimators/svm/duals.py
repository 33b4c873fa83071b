"""The five formulations as dual problems, in the order of variables that makes a solver's steps libsvm's."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.operations.svm import DualProblem, KernelFunction, PairProblems, SolverSettings, filled
from sklearnex_uxl.stock import svm as stock


def kernel_of(model: Any) -> KernelFunction:
    if not 0 <= model.degree < 2**31:
        raise BadInput("the degree is out of range")
    return KernelFunction(model.kernel, float(stock.gamma(model)), float(model.coef0), int(model.degree))


def settings_of(model: Any) -> SolverSettings:
    max_steps = None if model.max_iter == -1 else int(model.max_iter)
    by_sign, cache_bytes = stock.formulation(model).startswith("nu"), float(model.cache_size) * 2**20
    return SolverSettings(by_sign, float(model.tol), bool(model.shrinking), max_steps, cache_bytes)


def _require_usable(bounds: Array, start: Array = 0) -> None:
    if not (bounds > 0).all() or not np.isfinite(start).all():
        raise Declined("C times a weight is zero or infinite")


def classification(model: Any, rows: Array, y: Array, weights: Array, seed: int | None) -> PairProblems:
    labels = y.astype(np.uint16 if len(model.class_weight_) <= 2**16 else np.intp)  # those sort by radix
    rows = rows[np.argsort(labels[rows], kind="stable")]
    counts = np.bincount(labels[rows], minlength=len(model.class_weight_))
    if not counts.all():
        raise Declined("a class has no row with a positive weight")
    bounds, nu = weights[rows], 0.0
    if stock.formulation(model) == "c_svc":
        bounds *= np.repeat(float(model.C) * model.class_weight_, counts)
    else:
        # libsvm's nu-SVC takes no notice of the classes' weights, and counts negative ones in this test.
        nu, totals = float(model.nu), np.bincount(labels, weights)
        if nu * (totals.min() + totals.max()) / 2 > totals.min():
            raise BadInput("nu is infeasible")
    _require_usable(bounds)
    return PairProblems(rows, np.concatenate([[0], np.cumsum(counts)]), bounds, nu, seed)


def regression(model: Any, rows: Array, y: Array, weights: Array) -> DualProblem:
    bounds, linear = weights[rows] * float(model.C), np.concatenate([-y[rows], y[rows]])
    if stock.formulation(model) == "epsilon_svr":
        linear, start = linear + float(model.epsilon), np.zeros(len(rows))
    else:
        with np.errstate(invalid="ignore"):
            start = filled(np.cumsum(bounds * float(model.nu))[-1] / 2, bounds)
    _require_usable(bounds, start)
    return DualProblem(rows, len(rows), linear, np.tile(bounds, 2), np.tile(start, 2))


def novelty(model: Any, rows: Array, weights: Array) -> DualProblem:
    bounds = weights[rows]
    if model.nu == 1:
        raise Declined("with nu=1 every variable is at its bound")
    start = filled(np.cumsum(bounds * float(model.nu))[-1], bounds)
    _require_usable(bounds, start)
    return DualProblem(rows, len(rows), np.zeros(len(rows)), bounds, start)
