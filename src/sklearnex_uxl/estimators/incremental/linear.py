"""IncrementalLinearRegression and IncrementalRidge, from merged QR factors."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from scipy import linalg
from sklearn.linear_model import LinearRegression
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data.chunks import reduce_rows
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.factors import Factor
from sklearnex_uxl.estimators.incremental.batches import BATCH_SIZE, N_JOBS, BatchLearner, centred
from sklearnex_uxl.estimators.linear_model.least_squares import target_matrix
from sklearnex_uxl.estimators.linear_model.ridge_solvers import by_qr
from sklearnex_uxl.estimators.roots import Root, triangle
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import Moments
from sklearnex_uxl.stock.validation import Interval

_ROUNDING_OF_SUMS = 1e-13


def _shortest_solution(root: Root, found: Moments, dtype: Any) -> Array:
    """The rank is judged with each column in units of its rounding, which grows with its mean."""
    squares = np.square(root.matrix).sum(axis=0) + found.weight * found.mean[: len(root.matrix)] ** 2
    units = np.sqrt(np.where(squares > 0, squares, 1)) * max(float(np.finfo(dtype).eps), _ROUNDING_OF_SUMS)
    left, values, right = linalg.svd(root.matrix / units, check_finite=False)
    rank = np.count_nonzero(values > 1)
    solution = (right[:rank].T / values[:rank] @ (left[:, :rank].T @ root.targets)) / units[:, None]
    if rank == len(units):
        return solution
    # The shortest of the equally good solutions, unless rounding in that step would change the fit.
    null = linalg.qr(right[rank:].T / units[:, None], mode="economic")[0]
    change = null @ (null.T @ solution)
    is_harmless = np.linalg.norm(root.matrix @ change, axis=0) <= 1e-4 * np.linalg.norm(root.targets, axis=0)
    return solution - change * is_harmless


class _LeastSquares(BatchLearner, LinearRegression):  # type: ignore[misc]
    _operation = "moments"
    _parameter_constraints: ClassVar = {
        "fit_intercept": ["boolean"],
        "copy_X": ["boolean"],
        **BATCH_SIZE,
        **N_JOBS,
    }
    positive = False  # the parent's tags read it
    alpha = 0.0

    def fit(self, X: Any, y: Any) -> Any:
        """Forget the earlier batches, and take all of X."""
        return self._learn("fit", X, y)

    def partial_fit(self, X: Any, y: Any, check_input: bool = True) -> Any:
        """Add a batch of rows."""
        return self._learn("partial_fit", X, y)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.array_api_support = False
        return tags

    def _by_operations(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        options = {"dtype": inputs.FLOATS, "y_numeric": True, "multi_output": True}
        X, y = inputs.training_pair(self, X, y, reset=reset, **options)
        return reduce_rows(Factor.of, X, target_matrix(y, X), None, bool(self.fit_intercept)), X

    def _by_numpy(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        X, y = validate_data(self, X, y, dtype=inputs.FLOATS, y_numeric=True, multi_output=True, reset=reset)
        mean, offsets = centred(np.column_stack([X, y.astype(X.dtype)]), self.fit_intercept)
        stack = np.vstack([offsets, np.zeros((X.shape[1], len(mean)))])
        return Factor(Moments(len(X), mean, 0.0), triangle(stack, X.shape[1])), X

    def _take(self, batch: Any, before: dict[str, Any] | None, dtype: Any) -> dict[str, Any]:
        found, columns = Factor(replace(batch.moments, scatter=0.0), batch.rows), len(batch.rows)
        if before is not None:
            if (targets := len(before["mean"]) - columns) != len(found.moments.mean) - columns:
                raise ValueError(f"y must have {targets} column(s), as in the earlier batches")
            found = Factor(Moments(before["weight"], before["mean"], 0.0), before["root"]).merge(found)
        root, mean = Root(*np.hsplit(found.rows, [columns])), found.moments.mean
        solution = by_qr(root, self.alpha) if self.alpha else None
        coefficients = (
            _shortest_solution(root, found.moments, dtype) if solution is None else solution
        ).T.astype(dtype)
        intercepts = (mean[columns:] - coefficients @ mean[:columns]).astype(dtype)
        self.coef_, self.intercept_ = (
            (coefficients, intercepts) if len(intercepts) > 1 else (coefficients[0], intercepts[0])
        )
        return {"weight": found.moments.weight, "mean": mean, "root": found.rows}


class IncrementalLinearRegression(_LeastSquares):
    """`LinearRegression` on rows that come in batches. `batch_size` and `copy_X` change no result."""

    __module__ = "sklearnex_uxl.linear_model"

    def __init__(
        self,
        *,
        fit_intercept: bool = True,
        copy_X: bool = True,
        n_jobs: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        self.fit_intercept, self.copy_X = fit_intercept, copy_X
        self.n_jobs, self.batch_size = n_jobs, batch_size


class IncrementalRidge(_LeastSquares):
    """`Ridge` on rows that come in batches. `batch_size` and `copy_X` change no result."""

    __module__ = "sklearnex_uxl.linear_model"
    _parameter_constraints: ClassVar = {
        **_LeastSquares._parameter_constraints,
        "alpha": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(
        self,
        fit_intercept: bool = True,
        alpha: float = 1.0,
        copy_X: bool = True,
        n_jobs: int | None = None,
        batch_size: int | None = None,
    ) -> None:
        self.fit_intercept, self.alpha, self.copy_X = fit_intercept, alpha, copy_X
        self.n_jobs, self.batch_size = n_jobs, batch_size
