"""A fit: one machine for a regression or for each pair of classes, gathered into libsvm's layout."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl._estimators.inputs import as_floats
from sklearnex_uxl._estimators.svm import duals, platt
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl._operations.moments import column_moments
from sklearnex_uxl._operations.resident import Resident
from sklearnex_uxl._stock import svm as stock
from sklearnex_uxl._stock.needs import unmet


def _weights(sample_weight: Array, rows: int) -> Array:
    if not sample_weight.size:
        return np.ones(rows)
    if (
        sample_weight.ndim != 1
        or not sample_weight.flags.c_contiguous
        or not np.isfinite(sample_weight).all()
    ):
        raise BadInput("the weights are not a contiguous vector of finite numbers")
    if not sample_weight.max() > 0:
        raise BadInput("no row has a positive weight")
    return sample_weight


def _classes(model: Any, y: Array, kept: Array) -> list[duals.Side]:
    sides = [
        duals.Side(kept[y[kept] == label], float(weight)) for label, weight in enumerate(model.class_weight_)
    ]
    if not all(len(side.rows) for side in sides):
        raise Declined("a class has no row with a positive weight")
    return sides


def _gather(machines: list[duals.Machine], y: Array, classes: int) -> tuple[Array, Array, Array]:
    """The support vectors' rows, grouped by class, their number in each, and their coefficients."""
    rows = np.unique(np.concatenate([machine.rows for machine in machines]))
    rows = rows[np.argsort(y[rows], kind="stable")]
    place, coefficients = np.zeros(len(y), np.intp), np.zeros((classes - 1, len(rows)))
    place[rows] = np.arange(len(rows))
    for (first, second), machine in zip(itertools.combinations(range(classes), 2), machines, strict=True):
        against = np.where(y[machine.rows] == first, second - 1, first)
        coefficients[against, place[machine.rows]] = machine.coefficients
    return rows, np.bincount(y[rows].astype(np.intp), minlength=classes), coefficients


def _survey(model: Any, X: Resident) -> Array:
    """The extremes of data on a device. Stock has not seen its variance, so ``gamma="scale"`` is set here."""
    columns = column_moments(X, None)
    if model.gamma == "scale":
        variance = columns.scatter.mean() / len(X) + (columns.mean - columns.mean[0]).var()
        stock.set_gamma(model, 1 / (X.shape[1] * variance) if variance else 1.0)
    return np.concatenate([columns.lowest, columns.highest])


def train(model: Any, X: Array, y: Array, sample_weight: Array, seed: int) -> None:
    if stock.wants_probability(model) and (reason := unmet("svm.platt")):
        raise Declined(reason)
    if issparse(X):
        X.sort_indices()
    else:
        X = as_floats(X)
    values = X.data if issparse(X) else _survey(model, X) if isinstance(X, Resident) else X
    # Where a squared norm overflows, libsvm's kernel values are NaN.
    if max(values.max(initial=0), -values.min(initial=0)) > (np.finfo(float).max / 4 / X.shape[1]) ** 0.5:
        raise NotFinite
    if not np.isfinite(y).all():
        raise BadInput("y is not finite")
    weights = _weights(sample_weight, len(y))
    kept, sigmoids = np.flatnonzero(weights > 0), np.empty((2, 0))
    if stock.formulation(model).endswith("svr"):
        machines = list(duals.solve(model, X, [duals.regression(model, kept, y, weights)]))
        rows, coefficients = machines[0].rows, machines[0].coefficients[None].copy()
        counts = np.full(2, len(rows))
    else:
        pairs = list(itertools.combinations(sides := _classes(model, y, kept), 2))
        machines = list(duals.solve(model, X, (duals.two_classes(model, *pair, weights) for pair in pairs)))
        rows, counts, coefficients = _gather(machines, y, len(sides))
        if stock.wants_probability(model):
            sigmoids = np.array([platt.calibrate(model, X, *pair, weights, seed) for pair in pairs]).T
    intercepts, steps = np.array([(machine.intercept + 0.0, machine.steps) for machine in machines]).T
    layout = stock.Layout(X[rows], counts, coefficients, intercepts.copy(), *map(np.copy, sigmoids))
    # libsvm numbers the support vectors among the rows that have weight, and stock passes that on.
    stock.write(
        model, layout, np.searchsorted(kept, rows), steps, any(each.stopped_early for each in machines)
    )
