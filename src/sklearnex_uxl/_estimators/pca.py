"""PCA. Each solver that stock would use on the data runs on its scatter, or on the root of that."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from sklearn.decomposition import PCA
from sklearn.utils.extmath import randomized_svd, svd_flip

from sklearnex_uxl._backends.native.library import has_widest_vectors
from sklearnex_uxl._dispatch.outline import shape_of, task, worth
from sklearnex_uxl._dispatch.override import Override, declining, declining_below
from sklearnex_uxl._estimators import inputs, queries, residents
from sklearnex_uxl._estimators.roots import (
    EIGENVALUE_CONDITION,
    cholesky,
    leading_root,
    require_room_for_scatter,
    square_root,
)
from sklearnex_uxl._estimators.validators import is_pandas
from sklearnex_uxl._operations.blocks import row_blocks
from sklearnex_uxl._operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl._operations.moments import Moments, moments, project
from sklearnex_uxl._stock import pca as stock

# Set by `python -m benchmarks.sweep -k PCA`. The first two count values of X.
SMALLEST_FIT = 100_000
SMALLEST_SCORING = 200_000
ROWS_PER_COLUMN = 3
RANDOMIZED_COLUMNS_PER_COMPONENT = 40
WIDEST_TRANSFORM = 512  # with AVX-512
WIDEST_SCORED_FRAME = 500  # up to which a data frame of any length gains, in its validation


class Spectrum(NamedTuple):
    """The leading squared singular values, or all of them, and their directions."""

    squares: Array
    directions: Array
    # What takes centred X to stock's `fit_transform`, for a solver that does not project on `directions`.
    scorers: Array | None = None


def checked_solver(model: Any, rows: int, columns: int) -> str:
    """Stock's solver for this shape. Declines it, or the number of components, if it is not supported."""
    solver, wanted = stock.solver_for(model, rows, columns), model.n_components
    if solver == "arpack":
        raise Declined("the arpack solver is not supported")
    if rows < 2 or wanted == 0:
        raise Declined("there is one row, or no component is wanted")
    if rows < columns if wanted == "mle" else (wanted or 0) > min(rows, columns):
        raise BadInput("n_components is too large for X")
    if solver == "randomized":
        if not isinstance(wanted, Integral | None):
            raise BadInput("the randomized solver needs a number of components")
        if rows < columns:
            raise Declined("on wide data the randomized solver draws a number for each row")
    return solver


@declining_below(values=SMALLEST_FIT)
def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    rows, columns = shape_of(X)
    worth(rows * columns >= SMALLEST_FIT)
    worth(rows >= ROWS_PER_COLUMN * columns, "with so few rows, the covariance matrix saves no work")
    require_room_for_scatter(rows, columns)
    if (solver := checked_solver(model, rows, columns)) == "randomized":
        sketch = int(model.n_components or columns) + int(model.n_oversamples)
        worth(
            columns <= RANDOMIZED_COLUMNS_PER_COMPONENT * sketch,
            "so few components cost less than the covariance",
        )
    plain = solver == "covariance_eigh"
    return task("moments", X, plain=plain, stock="multiplies" if plain else "factors")


def by_eigenvalues(scatter: Array, wanted: Any) -> Spectrum:
    size = len(scatter)
    values = vectors = np.empty(0)
    count = int(wanted) if isinstance(wanted, Integral) else size
    if 6 * count <= size:
        with suppress(linalg.LinAlgError):
            values, vectors = linalg.eigh(
                scatter, subset_by_index=(size - count, size - 1), check_finite=False
            )
    # Where a subset ends among equal eigenvalues, LAPACK may fail, or silently find too few.
    if len(values) < count:
        values, vectors = linalg.eigh(scatter, driver="evd", check_finite=False)
    return Spectrum(np.maximum(values[::-1], 0), vectors.T[::-1])


def _by_sketch(
    model: Any, found: Moments, exact_root: Callable[[], Array], wanted: int, with_scorers: bool
) -> Spectrum:
    """Stock's randomized SVD. It sees the data only through products that the root shares."""
    # A power iteration wipes out the smallest singular values, which are what one pass loses.
    in_one_pass = leading_root(found.scatter, wanted) if model.iterated_power else None
    root, pivots = in_one_pass or (exact_root(), None)
    left, values, directions = randomized_svd(
        root,
        wanted,
        n_oversamples=model.n_oversamples,
        n_iter=model.iterated_power,
        power_iteration_normalizer=model.power_iteration_normalizer,
        flip_sign=False,
        random_state=inputs.random_source(model.random_state),
    )
    left, directions = svd_flip(left, directions, u_based_decision=False)
    if not with_scorers:
        return Spectrum(values**2, directions)
    if pivots is None:
        scorers = linalg.lstsq(root, left * values, 1e-12, lapack_driver="gelsy")[0].T
    else:
        scorers, missing = directions.copy(), (left * values - root @ directions.T)[: len(pivots)]
        scorers[:, pivots] += linalg.solve_triangular(root[: len(pivots), pivots], missing).T
    return Spectrum(values**2, directions, scorers)


def _decompose(model: Any, X: Array, with_scorers: bool) -> Array:
    in_double = stock.solver_for(model, *X.shape) != "covariance_eigh"
    found, limits = moments(X, None, None, centre=True, in_double=in_double), np.finfo(X.dtype)
    if not limits.tiny * len(X) < found.scatter.trace() < limits.max:
        raise Declined("the total variance is zero, or out of range")
    return decompose(model, X, found, lambda: square_root(X, None, None, found, True).matrix, with_scorers)


def decompose(model: Any, X: Array, found: Moments, root: Callable[[], Array], with_scorers: bool) -> Array:
    """Set the fitted attributes, and return the directions that give the scores. It reads no values of X."""
    (rows, columns), wanted, total = X.shape, model.n_components, found.scatter.trace()
    solver, most = stock.solver_for(model, rows, columns), min(rows, columns)
    if solver == "covariance_eigh":
        spectrum = by_eigenvalues(found.scatter, wanted)
    elif solver == "randomized":
        spectrum = _by_sketch(model, found, root, wanted or most, with_scorers)
    elif cholesky(found.scatter)[1] > EIGENVALUE_CONDITION[X.dtype.name]:
        spectrum = by_eigenvalues(found.scatter, None)
    else:
        _, values, directions = linalg.svd(root(), check_finite=False)
        spectrum = Spectrum(values[:most] ** 2, directions[:most])

    variances = (spectrum.squares / (rows - 1)).astype(X.dtype)
    shares = (spectrum.squares / total).astype(X.dtype)
    if wanted == "mle":
        count = stock.infer_dimension(variances, rows)
    elif wanted is not None and wanted < 1:
        count = np.searchsorted(np.cumsum(shares, dtype=np.float64), wanted, side="right") + 1
    else:
        count = wanted or most
    every = columns if solver == "covariance_eigh" else most
    # Subtracting from the total cancels, so the other values are summed where they are known.
    rest = (
        spectrum.squares[count:].sum() if len(variances) == every else max(total - spectrum.squares.sum(), 0)
    )
    directions = svd_flip(None, np.array(spectrum.directions[:count]), u_based_decision=False)[1]

    stock.set_solver(model, solver)
    model.mean_ = found.mean.astype(X.dtype)
    model.noise_variance_ = X.dtype.type(rest / (every - int(count)) / (rows - 1)) if count < most else 0.0
    model.n_samples_, model.n_components_ = rows, count
    model.components_ = directions.astype(X.dtype)
    model.explained_variance_, model.explained_variance_ratio_ = (
        variances[:count].copy(),
        shares[:count].copy(),
    )
    model.singular_values_ = np.sqrt(spectrum.squares[:count]).astype(X.dtype)
    return model.components_ if spectrum.scorers is None else spectrum.scorers.astype(X.dtype)


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    _decompose(model, inputs.training_matrix(model, X), with_scorers=False)
    return model


def _scores(model: Any, X: Array, directions: Array) -> Array:
    if model.whiten:
        spread = np.sqrt(inputs.fitted_array(model, "explained_variance_", len(directions)))
        directions = directions / np.maximum(spread, np.finfo(spread.dtype).eps)[:, None].astype(
            directions.dtype
        )
    return project(X, model.mean_, directions, None)


def _fit_transform(model: Any, X: Any, y: Any = None) -> Array:
    X = inputs.training_matrix(model, X)
    directions = _decompose(model, X, with_scorers=True)
    spread, eps = np.sqrt(model.explained_variance_), np.finfo(X.dtype).eps
    # An SVD gives scores of unit variance even for a component that has none. A projection cannot.
    by_svd = stock.solver_for(model, *X.shape) != "covariance_eigh"
    if model.whiten and by_svd and not spread[-1] > max(eps, spread[0] * eps**0.5):
        raise Declined("a whitened component has next to no variance")
    return _scores(model, X, directions)


def _components(model: Any, columns: int | None) -> Array:
    components = inputs.fitted_array(model, "components_", None, columns)
    if inputs.fitted_array(model, "mean_", components.shape[1]).dtype != components.dtype:
        raise Declined("mean_ and components_ differ in dtype")
    return components


def _projection_task(X: Any, columns: int, outputs: int) -> Task:
    is_wide = min(columns, outputs) > queries.WIDEST and has_widest_vectors()
    return queries.projection_task(X, outputs, WIDEST_TRANSFORM if is_wide else queries.WIDEST)


@declining(queries.is_small_or_sparse)
def check_transform(model: Any, X: Any) -> Task:
    _, columns = queries.shape_worth_a_query(X)
    # The mean's dtype does not reach the scores. IncrementalPCA's is float64 beside float32 components.
    inputs.fitted_array(model, "mean_", columns)
    outputs = len(inputs.fitted_array(model, "components_", None, columns))
    return _projection_task(X, columns, outputs)


def transform(model: Any, X: Any) -> Array:
    scores = _scores(model, inputs.query_matrix(X, len(model.mean_)), model.components_)
    inputs.check_columns(model, X)
    return scores


@declining(queries.is_small_or_sparse)
def check_inverse(model: Any, X: Any) -> Task:
    _, columns = queries.shape_worth_a_query(X)
    return _projection_task(X, columns, _components(model, None).shape[1])


def inverse_transform(model: Any, X: Any) -> Array:
    directions = model.components_.T
    if model.whiten:
        directions = directions * np.sqrt(
            inputs.fitted_array(model, "explained_variance_", directions.shape[1])
        )
    return project(inputs.query_matrix(X, directions.shape[1]), None, directions, model.mean_)


@declining_below(values=SMALLEST_SCORING)
def _check_score_samples(model: Any, X: Any) -> Task:
    rows, columns = shape_of(X)
    if not (is_pandas(X) and columns <= WIDEST_SCORED_FRAME):
        worth(rows * columns >= SMALLEST_SCORING)
        worth(rows >= ROWS_PER_COLUMN * columns, "with so few rows, the precision matrix is most of the work")
    return task("project", X, outputs=_components(model, columns).shape[1])


def _score_samples(model: Any, X: Any) -> Array:
    matrix = inputs.query_matrix(X, len(model.mean_))
    with inputs.validating():
        precision = model.get_precision()
    if precision.dtype not in inputs.FLOATS:
        raise Declined("the precision matrix is not of floats")
    factor, condition = cholesky(precision)
    if not condition > np.finfo(precision.dtype).eps:
        raise Declined("the precision matrix is close to singular")
    out = np.empty(len(matrix), np.result_type(matrix, model.mean_, precision))
    constant = np.log(factor.diagonal()).sum() - len(factor) * np.log(2 * np.pi) / 2
    factor = factor.astype(out.dtype, order="C")
    for rows in row_blocks(*matrix.shape):
        whitened = project(matrix[rows], model.mean_, factor, None)
        out[rows] = constant - residents.squared_lengths(whitened) / 2
    if not np.isfinite(out).all():
        raise NotFinite
    inputs.check_columns(model, X)
    return out


OVERRIDES = (
    Override(PCA, "fit", _check_fit, _fit, skips=stock.FIT_SKIPS),
    Override(PCA, "fit_transform", _check_fit, _fit_transform, skips=stock.FIT_SKIPS),
    Override(PCA, "transform", check_transform, transform, skips=stock.TRANSFORM_SKIPS),
    Override(PCA, "inverse_transform", check_inverse, inverse_transform),
    Override(PCA, "score_samples", _check_score_samples, _score_samples, serves=("score",)),
)
