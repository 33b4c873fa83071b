"""A fit: one machine for each pair of classes, or else just one, gathered into libsvm's layout."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.estimators.inputs import as_floats
from sklearnex_uxl.estimators.svm import duals
from sklearnex_uxl.operations.contract import Array, BadInput, NotFinite
from sklearnex_uxl.operations.scaling import column_extremes
from sklearnex_uxl.operations.svm import fit_sigmoids, svc_pairs, svm_dual
from sklearnex_uxl.stock import svm as stock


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


class _Fit(NamedTuple):
    rows: Array  # of the support vectors
    counts: Array
    coefficients: Array
    intercepts: Array
    sigmoids: tuple[Array, Array]
    steps: Array
    stopped_early: bool


def _single(model: Any, X: Array, y: Array, kept: Array, weights: Array) -> _Fit:
    is_regression = stock.formulation(model).endswith("svr")
    problem = (
        duals.regression(model, kept, y, weights) if is_regression else duals.novelty(model, kept, weights)
    )
    found = svm_dual(X, duals.kernel_of(model), problem, duals.settings_of(model))
    coefficients = found.alpha[: len(kept)] - found.alpha[len(kept) :] if is_regression else found.alpha
    used = np.flatnonzero(coefficients)
    return _Fit(
        kept[used],
        np.full(2, len(used)),
        coefficients[None].take(used, axis=1),
        np.array([found.intercept]),
        (np.empty(0), np.empty(0)),
        np.array([found.steps]),
        found.stopped_early,
    )


def _classification(model: Any, X: Array, y: Array, kept: Array, weights: Array, seed: int) -> _Fit:
    problems = duals.classification(model, kept, y, weights, seed if stock.wants_probability(model) else None)
    found = svc_pairs(X, duals.kernel_of(model), problems, duals.settings_of(model))
    used = np.flatnonzero(found.coefficients.any(axis=0))
    if model.verbose:
        print(f"Total nSV = {len(used)}")
    return _Fit(
        problems.samples[used],
        np.diff(np.searchsorted(used, problems.starts)),
        found.coefficients.take(used, axis=1),
        found.intercepts,
        fit_sigmoids(found.held_out, problems.starts) if found.held_out.size else (np.empty(0), np.empty(0)),
        found.steps,
        found.stopped_early,
    )


def _extremes(X: DeviceArray) -> Array:
    found = column_extremes(X)
    return np.concatenate([found.lowest, found.highest])


def train(model: Any, X: Array, y: Array, sample_weight: Array, seed: int) -> None:
    if issparse(X):
        X.sort_indices()
    else:
        X = as_floats(X)
    values = X.data if issparse(X) else _extremes(X) if isinstance(X, DeviceArray) else X
    # Where a squared norm overflows, libsvm's kernel values are NaN.
    if max(values.max(initial=0), -values.min(initial=0)) > (np.finfo(float).max / 4 / X.shape[1]) ** 0.5:
        raise NotFinite
    if not np.isfinite(y).all():
        raise BadInput("y is not finite")
    weights = _weights(sample_weight, len(y))
    kept = np.flatnonzero(weights > 0)
    if not stock.formulation(model).endswith("svc"):
        fit = _single(model, X, y, kept, weights)
    else:
        fit = _classification(model, X, y, kept, weights, seed)
    layout = stock.Layout(X[fit.rows], fit.counts, fit.coefficients, fit.intercepts + 0.0, *fit.sigmoids)
    # libsvm numbers the support vectors among the rows that have weight, and stock passes that on.
    stock.write(model, layout, np.searchsorted(kept, fit.rows), fit.steps, fit.stopped_early)
