"""GaussianMixture: stock's EM iterations from stock's start, each in one pass and in double precision."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture
from sklearn.utils import check_array

from sklearnex_uxl._dispatch.call import CALLER_LEVEL
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, declining
from sklearnex_uxl._estimators import inputs, queries, validators
from sklearnex_uxl._estimators.mixture import parameters
from sklearnex_uxl._estimators.mixture.parameters import Parameters
from sklearnex_uxl._estimators.mixture.starts import FirstMoments, first_moments, start
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl._operations.mixture import (
    mixture_densities,
    mixture_labels,
    mixture_moments,
    mixture_shares,
)
from sklearnex_uxl._operations.moments import Moments, moments
from sklearnex_uxl._stock import mixture as stock

# Set by `python -m benchmarks.sweep -k GaussianMixture`.
FEWEST_FIT_ROWS = 500
FEW_COLUMNS = 30  # up to which any batch repays the parameters
ROWS_PER_COLUMN = {"full": 3, "tied": 3, "diag": 0.5, "spherical": 0.5}
# With diagonal covariances stock's matrix products win once components and columns are both many. This
# bounds components * columns / (10 * components + columns), for a float64 prediction.
MOST_DIAGONAL_WORK = 70

# Runs that end within this of each other, relatively, found one mixture. The first is kept.
_TIE = 1e-14


class _Run(NamedTuple):
    parameters: Parameters
    covariances: Array
    bounds: list[Any]  # the mean log-likelihood before each step, in stock's dtype
    converged: bool


def _task(operation: str, model: Any, X: Any, effort: float) -> Task:
    """`effort` is the arithmetic for each row, column and component, where a prediction's is one."""
    (rows, columns), count = shape_of(X), int(model.n_components)
    worth(
        columns <= FEW_COLUMNS or rows >= ROWS_PER_COLUMN[model.covariance_type] * columns,
        "with so few rows, the parameters are most of the work",
    )
    if name := stock.replaced_function():
        raise Declined(f"scikit-learn's {name} has been replaced")
    found = task(operation, X, components=count, diagonal=model.covariance_type in ("diag", "spherical"))
    if found.traits["diagonal"]:
        work = effort * (2 if found.dtype == "float32" else 1) * count * columns / (10 * count + columns)
        worth(
            work <= MOST_DIAGONAL_WORK,
            "with so many components and columns, stock's matrix products are as fast",
        )
    return found


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    worth(shape_of(X)[0] >= FEWEST_FIT_ROWS)
    # From a random start every component has a share of every row.
    found = _task("mixture_moments", model, X, 5 if model.init_params == "random" else 1.5)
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


def _climb(model: Any, X: Array, whole: Moments | None, current: Parameters, dtype: Any, bound: Any) -> _Run:
    bounds: list[Any] = []
    converged = False
    while len(bounds) < model.max_iter and not converged:
        covariances = None  # the last step's may be large
        current, covariances, likelihood = _step(model, X, whole, current, dtype)
        before, bound = bound, _rounded(np.float64(likelihood / len(X)), dtype)
        bounds.append(bound)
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


def _best_run(model: Any, X: Array, begin: FirstMoments) -> _Run:
    kind, random = model.covariance_type, inputs.random_source(model.random_state)
    whole = moments(X, None, None, centre=True, in_double=True) if kind == "tied" else None
    if model.warm_start and hasattr(model, "converged_"):
        first = parameters.fitted(model, X.shape[1])
        if not hasattr(model, "lower_bound_"):
            raise BadInput("the fit before this one failed")
        stock.announce_start(model, 0)
        return _climb(model, X, whole, first, stock.density_dtype(kind, X.dtype, *first), model.lower_bound_)

    def run(number: int) -> _Run:
        stock.announce_start(model, number)
        return _climb(model, X, whole, *start(model, X, whole, random, begin), -np.inf)

    best = run(0)
    for found in map(run, range(1, model.n_init)):
        if found.bounds[-1] - best.bounds[-1] > _TIE * (1 + abs(best.bounds[-1])):
            best = found
    return best


def learn(model: Any, X: Array, begin: FirstMoments) -> _Run:
    """The best run, in stock's dtypes. It reaches the values of X only through operations, and `begin`."""
    best = _best_run(model, X, begin)
    dtype = best.bounds[-1].dtype
    narrow = stock.covariance_dtype(model.covariance_type, X.dtype, dtype)
    weights, means = (_rounded(part, dtype) for part in best.parameters[:2])
    covariances, factors = (_rounded(part, narrow) for part in (best.covariances, best.parameters.factors))
    return _Run(Parameters(weights, means, factors), covariances, best.bounds, best.converged)


def adopt(model: Any, run: _Run) -> Any:
    weights, means, factors = run.parameters
    model.converged_ = run.converged
    if not run.converged:
        warnings.warn(stock.NOT_CONVERGED, ConvergenceWarning, stacklevel=CALLER_LEVEL + 1)
    stock.set_parameters(model, weights, means, run.covariances, factors)
    model.n_iter_ = len(run.bounds)
    stock.set_lower_bounds(model, run.bounds)
    return model


def _fit_predict(model: Any, X: Any, y: Any = None) -> Array:
    X = inputs.training_matrix(model, X)
    with inputs.validating():
        check_array(X, input_name="X")  # before the start can warn or print
        stock.check_initial_values(model, X)
    best = learn(model, X, first_moments)
    labels = mixture_labels(X, parameters.gaussians(model.covariance_type, best.parameters))
    adopt(model, best)
    return labels


def _query_override(method: str, operation: Any, serves: tuple[str, ...] = ()) -> Override:
    @declining(queries.is_small_or_sparse)
    def check(model: Any, X: Any) -> Task:
        queries.shape_worth_a_query(X)
        found = _task(operation.__name__, model, X, 1)
        parameters.fitted(model, found.columns)
        return found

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

    return Override(GaussianMixture, method, check, run, skips=stock.QUERY_SKIPS, serves=serves)


OVERRIDES = (
    Override(GaussianMixture, "fit", _check_fit, skips=stock.FIT_SKIPS),  # stock's calls `fit_predict`
    Override(GaussianMixture, "fit_predict", _check_fit, _fit_predict, skips=stock.FIT_SKIPS),
    _query_override("predict", mixture_labels),
    _query_override("predict_proba", mixture_shares),
    _query_override("score_samples", mixture_densities, serves=("score", "aic", "bic")),
)
