"""BasicStatistics and IncrementalBasicStatistics, from each column's moments."""

from __future__ import annotations

import warnings
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.sparsefuncs import mean_variance_axis, min_max_axis
from sklearn.utils.validation import validate_data

from sklearnex_uxl.data.chunks import map_rows
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.incremental.batches import (
    BATCH_SIZE,
    N_JOBS,
    BatchLearner,
    batch_matrix,
    centred,
)
from sklearnex_uxl.operations.contract import Array, NotFinite
from sklearnex_uxl.operations.moments import ColumnMoments, column_moments
from sklearnex_uxl.stock.validation import StrOptions, check_sample_weight

_OPTIONS = (
    *("min", "max", "sum", "mean", "variance", "variation", "sum_squares", "standard_deviation"),
    *("sum_squares_centered", "second_order_raw_moment"),
)


def _scaled(X: Array, weights: Array) -> Array:
    return np.asarray(X) * weights[:, None]


@np.errstate(divide="ignore", invalid="ignore")
def _statistics(found: ColumnMoments) -> dict[str, Array]:
    variance, squares = found.scatter / (found.weight - 1), found.scatter + found.weight * found.mean**2
    return {
        "min": found.lowest,
        "max": found.highest,
        "sum": found.weight * found.mean,
        "mean": found.mean,
        "variance": variance,
        "variation": np.sqrt(variance) / found.mean,
        "sum_squares": squares,
        "standard_deviation": np.sqrt(variance),
        "sum_squares_centered": found.scatter,
        "second_order_raw_moment": squares / found.weight,
    }


class _Statistics(BatchLearner, BaseEstimator):  # type: ignore[misc]
    _operation = "column_moments"
    _parameter_constraints: ClassVar = {"result_options": [StrOptions({"all", *_OPTIONS}), list], **N_JOBS}
    result_options: str | list[str]

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Compute the statistics of X. As in scikit-learn-intelex, a weight multiplies its row's values."""
        return self._learn("fit", X, sample_weight=sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _wanted(self) -> tuple[str, ...]:
        wanted = (self.result_options,) if isinstance(self.result_options, str) else self.result_options
        if unknown := [option for option in wanted if option not in ("all", *_OPTIONS)]:
            raise ValueError(f"{unknown[0]!r} is not a statistic. The valid ones are: {', '.join(_OPTIONS)}.")
        return _OPTIONS if "all" in wanted else tuple(wanted)

    def _by_operations(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        X = batch_matrix(self, X, reset)
        weights = inputs.row_weights(sample_weight, X)
        found = column_moments(X if weights is None else map_rows(_scaled, X, weights), None)
        if found.missing.any():
            raise NotFinite
        return found, X

    def _by_numpy(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        X = rows = validate_data(self, X, dtype=inputs.FLOATS, accept_sparse="csr", reset=reset)
        if sample_weight is not None:
            rows = sparse.diags(check_sample_weight(sample_weight, X, dtype=X.dtype)) @ X
        if sparse.issparse(X):
            rows = sparse.csr_matrix(rows, dtype=np.float64, copy=True)
            rows.sum_duplicates()
            (mean, variance), extremes = mean_variance_axis(rows, 0), min_max_axis(rows, 0)
        else:
            mean, offsets = centred(rows, True)
            variance, extremes = np.square(offsets).mean(axis=0), (rows.min(axis=0), rows.max(axis=0))
        counts = np.full(X.shape[1], float(X.shape[0]))
        return ColumnMoments(counts, 0 * counts, mean, variance * counts, *extremes), X

    def _take(self, batch: Any, before: dict[str, Any] | None, dtype: Any) -> dict[str, Any]:
        wanted, found = self._wanted(), batch if before is None else ColumnMoments(**before).merge(batch)
        for name, values in _statistics(found).items():
            self.__dict__.pop(f"{name}_", None)
            if name in wanted:
                setattr(self, f"{name}_", values.astype(dtype))
        return vars(found)


class BasicStatistics(_Statistics):
    """Each column's extremes, sums, mean and variance, from one pass.

    Parameters
    ----------
    result_options : str or list of str, default="all"
        Any of ``min``, ``max``, ``sum``, ``mean``, ``variance``, ``variation``, ``standard_deviation``,
        ``sum_squares``, ``sum_squares_centered`` and ``second_order_raw_moment``. Each becomes an attribute
        with a trailing underscore. The variance divides by one less than the number of rows.
    n_jobs : int, optional
        The most threads to use.
    """

    __module__ = "sklearnex_uxl.basic_statistics"

    def __init__(self, result_options: str | list[str] = "all", *, n_jobs: int | None = None) -> None:
        self.result_options, self.n_jobs = result_options, n_jobs


class IncrementalBasicStatistics(_Statistics):
    """`BasicStatistics` of rows that come in batches. `batch_size` changes no result."""

    __module__ = "sklearnex_uxl.basic_statistics"
    _parameter_constraints: ClassVar = {**_Statistics._parameter_constraints, **BATCH_SIZE}

    def __init__(
        self,
        result_options: str | list[str] = "all",
        batch_size: int | None = None,
        *,
        n_jobs: int | None = None,
    ) -> None:
        self.result_options, self.batch_size, self.n_jobs = result_options, batch_size, n_jobs

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None, check_input: bool = True) -> Any:
        """Add a batch of rows."""
        if y is not None:  # scikit-learn-intelex takes the weights in this place
            warnings.warn("y is ignored. If it holds weights, pass them as sample_weight=.", stacklevel=2)
        return self._learn("partial_fit", X, sample_weight=sample_weight)
