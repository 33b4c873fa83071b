"""GaussianMixture: stock's EM iterations from stock's start, each in one pass and in double precision."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils import check_array

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.estimators.mixture import parameters
from sklearnex_uxl.estimators.mixture.conditioning import is_spoiled
from sklearnex_uxl.estimators.mixture.parameters import Parameters
from sklearnex_uxl.estimators.mixture.starts import start
from sklearnex_uxl.operations import progress
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.mixture import (
    mixture_densities,
    mixture_labels,
    mixture_moments,
    responsibilities,
)
from sklearnex_uxl.operations.moments import Moments, moments
from sklearnex_uxl.operations.neighbours import require_finite
from sklearnex_uxl.operations.stand_in import StandIn
from sklearnex_uxl.stock import mixture as stock
from sklearnex_uxl.stock.frames import warn

# Runs that end within this of each other, relatively, found one mixture. The first is kept.
TIE = 1e-14


class _Run(NamedTuple):
    parameters: Parameters
    covariances: Array
    bounds: list[Any]  # the mean log-likelihood before each step, in stock's dtype
    converged: bool


def mixture_task(operation: str, model: Any, X: Any, **traits: Any) -> Task:
    diagonal = model.covariance_type in ("diag", "spherical")
    return task(operation, X, components=int(model.n_components), diagonal=diagonal, **traits)


def check_fit(model: Any, X: Any, y: Any = None) -> Task:
    found = mixture_task("mixture_moments", model, X, starts_at_random=model.init_params == "random")
    if found.rows < max(model.n_components, 2):
        raise BadInput("there are too few rows")
    if not model.max_iter:
        raise Declined("max_iter=0 takes no EM step")
    return found


def _step(
    model: Any, X: Array, whole: Moments | None, before: Parameters, dtype: Any
) -> tuple[Parameters, Array, float]:
    """The next parameters, their covariances, and the log-likelihood of those before."""
    kind = model.covariance_type
    found = mixture_moments(X, parameters.gaussians(kind, before), model.reg_covar)
    sizes, means, covariances = parameters.estimate(model, found, whole, dtype)
    after = Parameters(sizes / sizes.sum(), means, parameters.precision_factors(kind, covariances))
    return after, covariances, found.log_likelihood


def _run_em(model: Any, X: Array, whole: Moments | None, current: Parameters, dtype: Any, bound: Any) -> _Run:
    bounds: list[Any] = []
    converged = False
    while len(bounds) < model.max_iter and not converged:
        covariances = None  # the last step's may be large
        current, covariances, likelihood = _step(model, X, whole, current, dtype)
        before, bound = bound, _rounded(np.float64(likelihood / len(X)), dtype)
        bounds.append(bound)
        progress.reached(len(bounds), model.max_iter)
        stock.announce_step(model, len(bounds), bound - before)
        converged = bool(abs(bound - before) < model.tol)
    stock.announce_end(model, bound, converged)
    return _Run(current, covariances, bounds, converged)


def _rounded(values: Array, dtype: Any) -> Array:
    with np.errstate(over="ignore", under="ignore"):
        values = values.astype(dtype, order="C", copy=False)
    if not np.isfinite(values).all():
        raise NotFinite
    return values


def _best_run(model: Any, X: Array) -> _Run:
    kind, random = model.covariance_type, inputs.random_source(model.random_state)
    whole = moments(X, None, None, centre=True, in_double=True) if kind == "tied" else None
    if model.warm_start and hasattr(model, "converged_"):
        first = parameters.fitted(model, X.shape[1])
        if not hasattr(model, "lower_bound_"):
            raise BadInput("the fit before this one failed")
        stock.announce_start(model, 0)
        return _run_em(model, X, whole, first, stock.density_dtype(kind, X.dtype, *first), model.lower_bound_)

    def run(number: int) -> _Run:
        stock.announce_start(model, number)
        return _run_em(model, X, whole, *start(model, X, whole, random), -np.inf)

    best = run(0)
    for found in map(run, range(1, model.n_init)):
        if found.bounds[-1] - best.bounds[-1] > TIE * (1 + abs(best.bounds[-1])):
            best = found
    return best


def _learn(model: Any, X: Array) -> _Run:
    """The best run, in stock's dtypes."""
    best = _best_run(model, X)
    dtype = best.bounds[-1].dtype
    narrow = stock.covariance_dtype(model.covariance_type, X.dtype, dtype)
    weights, means = (_rounded(part, dtype) for part in best.parameters[:2])
    covariances, factors = (_rounded(part, narrow) for part in (best.covariances, best.parameters.factors))
    return _Run(Parameters(weights, means, factors), covariances, best.bounds, best.converged)


def _adopt(model: Any, run: _Run) -> Any:
    weights, means, factors = run.parameters
    model.converged_ = run.converged
    if not run.converged:
        warn(stock.NOT_CONVERGED, ConvergenceWarning)
    stock.set_parameters(model, weights, means, run.covariances, factors)
    model.n_iter_ = len(run.bounds)
    stock.set_lower_bounds(model, run.bounds)
    return model


def _fit_predict(model: Any, X: Any, y: Any = None) -> Array:
    X = inputs.training_matrix(model, X)
    with inputs.validating():
        # Before the start can warn or print.
        require_finite(X) if isinstance(X, StandIn) else check_array(X, input_name="X")
        stock.check_initial_values(model, X)
    best = _learn(model, X)
    labels = mixture_labels(X, parameters.gaussians(model.covariance_type, best.parameters))
    _adopt(model, best)
    return labels


def _is_spoiled(model: Any, X: Any) -> bool:
    try:
        found = Parameters(model.weights_, model.means_, model.precisions_cholesky_)
        return is_spoiled(model.covariance_type, found, X)
    except (AttributeError, Declined, LookupError, TypeError, ValueError):
        return False


def _query_override(method: str, operation: Any, entry_methods: tuple[str, ...] = ()) -> Override:
    def check(model: Any, X: Any) -> Task:
        parameters.fitted(model, shape_of(X)[1])
        return mixture_task(operation.__name__, model, X)

    def run(model: Any, X: Any) -> Array:
        kind = model.covariance_type
        with inputs.validating():
            matrix = validators.matrix(X)
        if stock.spoils_integers(kind, matrix.dtype):
            raise Declined("stock computes this in the integer type of X")
        found = parameters.fitted(model, matrix.shape[1])
        dtype = stock.density_dtype(kind, matrix.dtype, *found)
        options = {} if operation is mixture_labels else {"in_double": dtype == np.float64}
        result = operation(inputs.as_floats(matrix), parameters.gaussians(kind, found), **options)
        inputs.check_columns(model, X)
        return result

    return Override(GaussianMixture, method, check, run, entry_methods=entry_methods, required=_is_spoiled)


OVERRIDES = (
    Override(GaussianMixture, "fit", check_fit),  # stock's calls `fit_predict`
    Override(GaussianMixture, "fit_predict", check_fit, _fit_predict),
    _query_override("predict", mixture_labels),
    _query_override("predict_proba", responsibilities),
    _query_override("score_samples", mixture_densities, entry_methods=("score", "aic", "bic")),
)
