"""PCA. Each solver that stock would use on the data runs on its scatter, or on the root of that."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
from scipy import linalg
from sklearn.decomposition import PCA
from sklearn.utils.extmath import fast_logdet, randomized_svd

from sklearnex_uxl.data.spec import shape_of, task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.estimators import inputs, row_access
from sklearnex_uxl.estimators.cancellation import spoils_scores
from sklearnex_uxl.estimators.decomposition.null_components import restore_unit_scores, with_rounding
from sklearnex_uxl.estimators.decomposition.signs import component_signs
from sklearnex_uxl.estimators.decomposition.spectra import Spectrum, by_eigenvalues, by_refinement, by_root
from sklearnex_uxl.estimators.factors import factor
from sklearnex_uxl.estimators.roots import (
    EIGENVALUE_CONDITION,
    cholesky,
    leading_root,
    require_room_for_scatter,
)
from sklearnex_uxl.operations.blocks import row_blocks
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite, Task
from sklearnex_uxl.operations.moments import Moments, project
from sklearnex_uxl.stock import pca as stock

# So few rows, by so many values of the components, are projected the other way round.
_FEW_ROWS, _MANY_VALUES = 3, 50_000

# The loadings of so few standardised columns can tie, and float32 products would choose their signs.
_WIDEST_IN_DOUBLE = 4
# From this width, the decompositions that a root needs cost more than reading X again.
_WIDE = 128


def _checked_solver(model: Any, rows: int, columns: int) -> str:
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


def _check_fit(model: Any, X: Any, y: Any = None) -> Task:
    require_room_for_scatter(*(shape := shape_of(X)))
    solver = _checked_solver(model, *shape)
    sketch = int(model.n_components or shape[1]) + int(model.n_oversamples) if solver == "randomized" else 0
    return task("moments", X, sketch=sketch, stock="multiplies" if solver == "covariance_eigh" else "factors")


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
    if not with_scorers:
        return Spectrum(values**2, directions)
    if pivots is None:
        scorers = linalg.lstsq(root, left * values, 1e-12, lapack_driver="gelsy")[0].T
    else:
        scorers, missing = directions.copy(), (left * values - root @ directions.T)[: len(pivots)]
        scorers[:, pivots] += linalg.solve_triangular(root[: len(pivots), pivots], missing).T
    return Spectrum(values**2, directions, scorers)


def _decompose(model: Any, X: Array, with_scorers: bool) -> tuple[Array, Array]:
    """The directions that give the scores, and the columns' variances."""
    by_covariance = stock.solver_for(model, *shape_of(X)) == "covariance_eigh"
    in_double, limits = not by_covariance or X.shape[1] <= _WIDEST_IN_DOUBLE, np.finfo(X.dtype)
    found, root = factor(X, None, None, centre=True, in_double=in_double, wants_root=not by_covariance)
    if not limits.tiny * len(X) < found.scatter.trace() < limits.max:
        inputs.prefer_stock(X, "the total variance is zero, or out of range")
    scorers = _set_components(model, X, found, lambda: root().matrix, with_scorers)
    return scorers, found.scatter.diagonal() / len(X)


def _set_components(
    model: Any, X: Array, found: Moments, root: Callable[[], Array], with_scorers: bool
) -> Array:
    """Set the fitted attributes, and return the directions that give the scores."""
    (rows, columns), wanted, total = X.shape, model.n_components, found.scatter.trace()
    solver, most = stock.solver_for(model, rows, columns), min(rows, columns)
    if solver == "covariance_eigh":
        spectrum = by_eigenvalues(found.scatter, wanted)
    elif solver == "randomized":
        spectrum = _by_sketch(model, found, root, wanted or most, with_scorers)
    elif rows >= columns >= _WIDE and isinstance(X, np.ndarray):
        spectrum = by_refinement(X, found)
    elif cholesky(found.scatter)[1] > EIGENVALUE_CONDITION[X.dtype.name]:
        spectrum = by_eigenvalues(found.scatter, None)
    else:
        squares, directions, _ = by_root(root(), found.scatter, X.dtype)
        spectrum = Spectrum(squares[:most], directions[:most])
    measured = (spectrum.squares / (rows - 1)).astype(X.dtype)
    if solver != "covariance_eigh":
        spreads = found.scatter.diagonal() / rows
        least = with_rounding(spectrum.squares / rows, spectrum.directions, spreads, found.mean, X.dtype)
        spectrum = spectrum._replace(squares=least * rows)

    variances = (spectrum.squares / (rows - 1)).astype(X.dtype)
    shares = (spectrum.squares / total).astype(X.dtype)
    if wanted == "mle":
        count = stock.infer_dimension(measured, rows)
    elif wanted is not None and wanted < 1:
        count = np.searchsorted(np.cumsum(shares, dtype=np.float64), wanted, side="right") + 1
    else:
        count = wanted or most
    every = columns if solver == "covariance_eigh" else most
    # Subtracting from the total cancels, so the other values are summed where they are known.
    rest = (
        spectrum.squares[count:].sum() if len(variances) == every else max(total - spectrum.squares.sum(), 0)
    )
    signs = component_signs(spectrum.directions[:count], X.dtype, found.scatter)

    stock.set_solver(model, solver)
    model.mean_ = found.mean.astype(X.dtype)
    model.noise_variance_ = X.dtype.type(rest / (every - int(count)) / (rows - 1)) if count < most else 0.0
    model.n_samples_, model.n_components_ = rows, count
    model.components_ = (spectrum.directions[:count] * signs).astype(X.dtype, copy=False)
    model.explained_variance_, model.explained_variance_ratio_ = (
        variances[:count].copy(),
        shares[:count].copy(),
    )
    model.singular_values_ = np.sqrt(spectrum.squares[:count]).astype(X.dtype)
    return model.components_ if spectrum.scorers is None else (spectrum.scorers * signs).astype(X.dtype)


def _fit(model: Any, X: Any, y: Any = None) -> Any:
    _decompose(model, inputs.training_matrix(model, X), with_scorers=False)
    return model


def _scores(model: Any, X: Array, directions: Array) -> Array:
    if model.whiten:
        spread = np.sqrt(inputs.fitted_array(model, "explained_variance_", len(directions)))
        directions = directions / np.maximum(spread, np.finfo(spread.dtype).eps)[:, None].astype(
            directions.dtype
        )
    origin, bias, dtype = model.mean_, None, np.result_type(X.dtype, directions)
    if len(X) <= _FEW_ROWS and directions.size >= _MANY_VALUES and isinstance(X, np.ndarray):
        # The kernel's vectors run along rows, of which the components have more.
        with np.errstate(all="ignore"):
            centred = np.subtract(X, origin, dtype=np.float64).astype(dtype)
        return np.ascontiguousarray(project(directions, None, centred, None).T)
    if origin.itemsize > dtype.itemsize:  # IncrementalPCA's mean has more digits than its components
        with np.errstate(all="ignore"):
            origin = origin.astype(dtype)
            bias = np.einsum("ij,j->i", directions, origin - model.mean_).astype(dtype)
    return project(X, origin, directions, bias)


def _fit_transform(model: Any, X: Any, y: Any = None) -> Array:
    X = inputs.training_matrix(model, X)
    directions, spreads = _decompose(model, X, with_scorers=True)
    scores = _scores(model, X, directions)
    if model.whiten and stock.solver_for(model, *X.shape) != "covariance_eigh":
        restore_unit_scores(scores, model, spreads)
    return scores


def _components(model: Any, columns: int | None) -> Array:
    components = inputs.fitted_array(model, "components_", None, columns)
    if inputs.fitted_array(model, "mean_", components.shape[1]).dtype != components.dtype:
        raise Declined("mean_ and components_ differ in dtype")
    return components


def check_transform(model: Any, X: Any) -> Task:
    _, columns = shape_of(X)
    # The mean's dtype does not reach the scores. IncrementalPCA's is float64 beside float32 components.
    inputs.fitted_array(model, "mean_", columns)
    outputs = len(inputs.fitted_array(model, "components_", None, columns))
    return task("project", X, outputs=outputs)


def transform(model: Any, X: Any) -> Array:
    scores = _scores(model, inputs.query_matrix(X, len(model.mean_)), model.components_)
    inputs.check_columns(model, X)
    return scores


def check_inverse(model: Any, X: Any) -> Task:
    return task("project", X, outputs=_components(model, None).shape[1])


def inverse_transform(model: Any, X: Any) -> Array:
    directions = model.components_.T
    if model.whiten:
        directions = directions * np.sqrt(
            inputs.fitted_array(model, "explained_variance_", directions.shape[1])
        )
    return project(inputs.query_matrix(X, directions.shape[1]), None, directions, model.mean_)


def _check_score_samples(model: Any, X: Any) -> Task:
    return task("project", X, outputs=_components(model, shape_of(X)[1]).shape[1])


def _score_samples(model: Any, X: Any) -> Array:
    matrix = inputs.query_matrix(X, len(model.mean_))
    with inputs.validating():
        precision = model.get_precision()
    if precision.dtype not in inputs.FLOATS:
        raise Declined("the precision matrix is not of floats")
    upper, condition = cholesky(precision)
    out = np.empty(len(matrix), np.result_type(matrix, model.mean_, precision))
    if has_root := condition > np.finfo(precision.dtype).eps:
        log_determinant, upper = 2 * np.log(upper.diagonal()).sum(), upper.astype(out.dtype, order="C")
    elif isinstance(matrix, np.ndarray) and np.isfinite(precision).all():
        log_determinant, upper = fast_logdet(precision), precision.T.astype(out.dtype, order="C")
    else:
        raise Declined("the precision matrix is close to singular")
    for rows in row_blocks(*matrix.shape):
        image = project(matrix[rows], model.mean_, upper, None)
        if has_root:
            out[rows] = row_access.squared_lengths(image)
        else:
            out[rows] = np.einsum("ij,ij->i", image, matrix[rows] - model.mean_)
    if not np.isfinite(out).all():
        raise NotFinite
    out -= log_determinant - len(upper) * np.log(2 * np.pi)
    out /= -2
    inputs.check_columns(model, X)
    return out


OVERRIDES = (
    Override(PCA, "fit", _check_fit, _fit),
    Override(PCA, "fit_transform", _check_fit, _fit_transform),
    Override(PCA, "transform", check_transform, transform, required=spoils_scores),
    Override(PCA, "inverse_transform", check_inverse, inverse_transform),
    Override(PCA, "score_samples", _check_score_samples, _score_samples, entry_methods=("score",)),
)
