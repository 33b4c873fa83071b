"""LassoCV and ElasticNetCV: every path, every test error and the last fit, from the folds' moments."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Iterable, Iterator
from numbers import Integral, Real
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn import get_config
from sklearn.linear_model import ElasticNetCV, LassoCV
from sklearn.model_selection import check_cv
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.parallel import Parallel, delayed

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.job_log import job_log
from sklearnex_uxl.estimators.linear_model import wide_descent
from sklearnex_uxl.estimators.linear_model.elastic_net import (
    Path,
    check_descent,
    descend,
    set_fit,
    weights_of,
)
from sklearnex_uxl.estimators.linear_model.folds import Fold, Folds
from sklearnex_uxl.estimators.linear_model.least_squares import linear_map, linear_query, target_matrix
from sklearnex_uxl.estimators.roots import require_room_for_scatter
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.moments import moments, project
from sklearnex_uxl.stock import elastic_net as stock
from sklearnex_uxl.stock.frames import from_stock, uncounted

# A test error is taken from the rows themselves once it is this small a share of the terms that make it.
_MOST_CANCELLATION = 1e-7


def _ratios(model: Any) -> Any:
    return np.atleast_1d(model.l1_ratio) if hasattr(model, "l1_ratio") else [1]


def _check_fit(model: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Task:
    rows, columns = shape_of(X)
    # Stock's threads would each run its own descent.
    wide = wide_descent.task_if_wide(model, X) if effective_n_jobs(model.n_jobs) == 1 else None
    if not wide:
        require_room_for_scatter(rows, columns)
    inputs.require_whole(X, "its folds pick rows by their places")
    if params or (sample_weight is not None and get_config()["enable_metadata_routing"]):
        raise Declined("metadata routing is not supported")
    if not stock.refits_plainly(model):
        raise Declined("the last fit is another estimator's")
    if (alphas := stock.wanted_alphas(model)) is None:
        raise Declined("the penalties are given in a deprecated way")
    if not isinstance(alphas, Integral) and not (
        len(alphas) and all(isinstance(alpha, Real) and 0 < float(alpha) < np.inf for alpha in alphas)
    ):
        raise Declined("alphas must all be positive and finite")
    if not 0 <= min(ratios := _ratios(model)) <= max(ratios) <= 1:
        raise BadInput("l1_ratio is not between 0 and 1")
    check_descent(model, min(ratios) > 0)
    return wide or task("moments", X)


def _test_errors(fold: Fold, coefficients: Array, X: Array, Y: Array, weights: Array | None) -> Array:
    """The mean squared error on the test set of each column of `coefficients`."""
    combinations = np.vstack([coefficients, np.full(coefficients.shape[1], -1.0)])
    test, origin = fold.test, fold.training.mean
    spread = (combinations * (test.scatter @ combinations)).sum(axis=0) / test.weight
    errors = spread + ((test.mean - origin) @ combinations) ** 2
    terms = (np.sqrt(test.scatter.diagonal() / test.weight) @ np.abs(combinations)) ** 2
    if (inexact := errors < _MOST_CANCELLATION * terms).any():
        errors[inexact] = 0
        for block in row_blocks(len(fold.test_rows), max(coefficients.shape)):
            rows = fold.test_rows[block]
            misses = project(X[rows], origin[:-1], coefficients.T[inexact], None) - (Y[rows] - origin[-1:])
            errors[inexact] += (
                (np.ones(len(rows)) if weights is None else weights[rows]) @ misses**2 / test.weight
            )
    return errors


def _folds(model: Any, X: Array, y: Array, Y: Array, weights: Array | None) -> Folds:
    centre = bool(model.fit_intercept)
    if isinstance(model.cv, Iterator):
        # Stock could not read the splits again, so the data must give any reason to decline first.
        moments(X, Y, weights, centre=centre, in_double=True)
    inputs.random_source(getattr(model.cv, "random_state", None))
    with inputs.validating():
        splits = list(check_cv(model.cv).split(X, y))
    if not splits:
        raise BadInput("there are no splits")
    return Folds(X, Y, weights, centre, splits)


def _paths(
    model: Any, X: Array, folds: Folds, grids: Iterable[tuple[float, Array]]
) -> Iterator[tuple[Fold, Path]]:
    """Each fold's path for each ratio and its penalties, in stock's order and on `n_jobs` threads."""
    # Where stock would descend on a Gram matrix too, its precision is kept, and so is its speed.
    dtype = X.dtype if model.precompute else np.float64

    def path(fold: Fold, ratio: float, alphas: Array) -> tuple[Fold, Path]:
        shape = fold.training_rows, X.shape[1]
        return fold, descend(model, fold.training, shape, dtype=dtype, alphas=alphas, l1_ratio=ratio)

    jobs = ((fold, ratio, alphas) for ratio, alphas in grids for fold in folds)
    if (workers := effective_n_jobs(model.n_jobs)) == 1:
        yield from itertools.starmap(path, jobs)
    # Folds may be computed as they are drawn, which only this thread can do.
    while batch := list(itertools.islice(jobs, 4 * workers)):
        yield from Parallel(workers, require="sharedmem")(delayed(path)(*job) for job in batch)


def _announce_path(verbose: int, length: int) -> None:
    for step in range(length if verbose else 0):
        print(f"Path: {step:03} out of {length:03}") if verbose > 1 else print(end=".", file=sys.stderr)


@stock.validating_parameters
def _fit_on_moments(model: Any, X: Any, y: Any, sample_weight: Any = None, **params: Any) -> Any:
    X = inputs.training_matrix(model, X)
    with inputs.validating():
        y = check_array(y, dtype=inputs.FLOATS, ensure_2d=False)
    if y.shape not in ((len(X),), (len(X), 1)):
        raise BadInput("y does not have one value for each row")
    y = from_stock(column_or_1d, y, warn=True)
    Y, weights, ratios = target_matrix(y, X), weights_of(sample_weight, X), _ratios(model)
    folds = _folds(model, X, y, Y, weights)
    with inputs.validating():
        grids = [
            stock.alpha_grid(model, X, y, weights, folds.whole.scatter[-1, :-1], ratio) for ratio in ratios
        ]
    inputs.random_source(model.random_state)
    found = []
    with job_log(model.verbose, model.n_jobs, len(ratios) * len(folds)) as end_task:
        for fold, path in _paths(model, X, folds, zip(ratios, grids, strict=True)):
            found.append(_test_errors(fold, path.coefficients, X, Y, weights))
            _announce_path(model.verbose, len(grids[0]))
            progress.reached(len(found), len(ratios) * len(folds), "paths")
            end_task()
    errors = np.reshape(found, (len(ratios), -1, len(grids[0])))
    with np.errstate(over="ignore"):
        errors = errors.astype(np.result_type(X, y))
    if not np.isfinite(errors).all():
        raise BadInput("a test error is not finite")
    best, place = np.unravel_index(errors.mean(axis=1).argmin(), (len(ratios), len(grids[0])))
    model.mse_path_, model.alpha_ = np.squeeze(errors.swapaxes(1, 2)), grids[best][place]
    several_grids = len(ratios) > 1 and isinstance(stock.wanted_alphas(model), Integral)
    model.alphas_ = np.array(grids if several_grids else grids[0])
    if hasattr(model, "l1_ratio"):
        model.l1_ratio_ = ratios[best]
    stock.record_alphas(model)
    last = descend(model, folds.whole, X.shape, alphas=[model.alpha_], l1_ratio=ratios[best])
    set_fit(model, [last], folds.whole, X.dtype, y)
    return model


@uncounted
def _fit(model: Any, *args: Any, **kwargs: Any) -> Any:
    return current_call().as_stock() if wide_descent.is_chosen() else _fit_on_moments(model, *args, **kwargs)


OVERRIDES = (
    *(
        Override(subject, "fit", _check_fit, _fit, (wide_descent.SEAM,))
        for subject in (ElasticNetCV, LassoCV)
    ),
    *(linear_query(subject, "predict", linear_map, "score") for subject in (ElasticNetCV, LassoCV)),
)
