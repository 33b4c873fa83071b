"""BayesianGaussianMixture: stock's updates of the posterior, between the passes of an ordinary mixture.

Its E step is that of Gaussians with other constants (Bishop, 2006, section 10.2).
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture
from sklearn.utils import check_array

from sklearnex_uxl.data.spec import shape_of
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.mixture import parameters
from sklearnex_uxl.estimators.mixture.gaussian_mixture import TIE, check_fit, mixture_task
from sklearnex_uxl.estimators.mixture.starts import first_moments
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.mixture import (
    ComponentMoments,
    Gaussians,
    mixture_densities,
    mixture_labels,
    mixture_moments,
    responsibilities,
)
from sklearnex_uxl.operations.moments import Moments, moments
from sklearnex_uxl.stock import mixture as stock
from sklearnex_uxl.stock.frames import warn


class _Run(NamedTuple):
    posterior: tuple[Any, ...]
    bounds: list[Any]
    converged: bool


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    return inputs.on_host(check_fit(model, X))


def _gaussians(model: Any) -> Gaussians:
    count, columns = model.means_.shape
    with inputs.editable():
        freedom = np.broadcast_to(model.degrees_of_freedom_, count)
        spread = digamma((freedom[:, None] - np.arange(columns)) / 2).sum(axis=1)
        spread += columns * (np.log(2 / freedom) - 1 / model.mean_precision_)
        bonus = stock.expected_log_weights(model) + spread / 2
    if bonus.dtype.kind != "f" or not np.isfinite(bonus).all():
        raise BadInput("the posterior is not real and finite")
    plain = parameters.Parameters(np.ones(count), model.means_, model.precisions_cholesky_)
    return parameters.gaussians(model.covariance_type, plain, bonus)


def _entropy(before: Gaussians, found: ComponentMoments, whole: Moments | None) -> float:
    """Of the shares: the log-likelihood, less the log densities under them, which follow from the moments."""
    moves, factors, weights = found.means - before.means, before.factors, found.weights
    if before.form == "diagonal":
        spread, whitened = np.vdot(found.scatters, np.square(factors)), moves * factors
    elif whole is None:
        spread, whitened = np.vdot(found.scatters @ factors, factors), (moves[:, None] @ factors)[:, 0]
    else:
        apart = (found.means - whole.mean) * np.sqrt(weights)[:, None]
        spread, whitened = np.vdot((whole.scatter - apart.T @ apart) @ factors, factors), moves @ factors
    return (
        found.log_likelihood - weights @ (before.constants - np.square(whitened).sum(axis=1) / 2) + spread / 2
    )


def _run(model: Any, X: Array, whole: Moments | None, bound: Any) -> _Run:
    bounds: list[Any] = []
    converged = False
    while len(bounds) < model.max_iter and not converged:
        found = mixture_moments(X, current := _gaussians(model), model.reg_covar)
        entropy = _entropy(current, found, whole)
        stock.update_posterior(model, *parameters.estimate(model, found, whole, np.float64))
        before, bound = bound, entropy + stock.bound_without_entropy(model)
        bounds.append(bound)
        progress.reached(len(bounds), model.max_iter)
        stock.announce_step(model, len(bounds), bound - before)
        converged = bool(abs(bound - before) < model.tol)
    stock.announce_end(model, bound, converged)
    return _Run(stock.posterior(model), bounds, converged)


def _best_run(model: Any, X: Array) -> _Run:
    random = inputs.random_source(model.random_state)
    whole = moments(X, None, None, centre=True, in_double=True) if model.covariance_type == "tied" else None
    if model.warm_start and hasattr(model, "converged_"):
        parameters.fitted(model, X.shape[1])
        if not hasattr(model, "lower_bound_"):
            raise BadInput("the fit before this one failed")
        stock.announce_start(model, 0)
        return _run(model, X, whole, model.lower_bound_)

    def run(number: int) -> _Run:
        stock.announce_start(model, number)
        dtype = X.dtype if stock.KEEPS_FLOAT32 else np.float64
        stock.update_posterior(
            model, *parameters.estimate(model, *first_moments(model, X, whole, random), dtype)
        )
        return _run(model, X, whole, -np.inf)

    best = run(0)
    for found in map(run, range(1, model.n_init)):
        if found.bounds[-1] - best.bounds[-1] > TIE * (len(X) + abs(best.bounds[-1])):
            best = found
    return best


def _fit_predict(model: Any, X: Any, y: Any = None) -> Array:
    X = inputs.training_matrix(model, X)
    with inputs.validating():
        stock.check_initial_values(model, check_array(X, input_name="X"))
    best = _best_run(model, X)
    stock.set_posterior(model, best.posterior)
    labels = mixture_labels(X, _gaussians(model))
    model.converged_, model.n_iter_ = best.converged, len(best.bounds)
    stock.set_lower_bounds(model, best.bounds)
    if not best.converged:
        warn(stock.NOT_CONVERGED, ConvergenceWarning)
    return labels


def _factors(covariances: Array, covariance_type: str, xp: Any = None) -> Array:
    return np.ascontiguousarray(parameters.precision_factors(covariance_type, covariances))


def _query_override(method: str, operation: Any, entry_methods: tuple[str, ...] = ()) -> Override:
    def check(model: Any, X: Any) -> Task:
        if any(part.dtype != np.float64 for part in parameters.fitted(model, shape_of(X)[1])):
            raise Declined("the parameters are not float64")
        return mixture_task(operation.__name__, model, X)

    def run(model: Any, X: Any) -> Array:
        with inputs.validating():
            matrix = validators.matrix(X)
        if stock.spoils_integers(model.covariance_type, matrix.dtype):
            raise Declined("stock computes this in the integer type of X")
        options = {} if operation is mixture_labels else {"in_double": True}
        result = operation(inputs.as_floats(matrix), _gaussians(model), **options)
        inputs.check_columns(model, X)
        return result

    return Override(BayesianGaussianMixture, method, check, run, entry_methods=entry_methods)


OVERRIDES = (
    Override(BayesianGaussianMixture, "fit", _check_fit),  # stock's calls `fit_predict`
    Override(
        BayesianGaussianMixture,
        "fit_predict",
        _check_fit,
        _fit_predict,
        (Seam(stock.PRECISION_FACTORS, _factors),),
    ),
    _query_override("predict", mixture_labels),
    _query_override("predict_proba", responsibilities),
    _query_override("score_samples", mixture_densities, entry_methods=("score",)),
)
