"""IncrementalEmpiricalCovariance, from merged moments."""

from __future__ import annotations

from typing import Any, ClassVar

from scipy import linalg
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import validate_data

from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.incremental.batches import (
    BATCH_SIZE,
    N_JOBS,
    BatchLearner,
    batch_matrix,
    centred,
)
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import Moments, moments


class IncrementalEmpiricalCovariance(BatchLearner, EmpiricalCovariance):  # type: ignore[misc]
    """`EmpiricalCovariance` of rows that come in batches. `batch_size` and `copy` change no result."""

    __module__ = "sklearnex_uxl.covariance"
    _operation = "moments"
    _parameter_constraints: ClassVar = {
        **{name: ["boolean"] for name in ("store_precision", "assume_centered", "copy")},
        **BATCH_SIZE,
        **N_JOBS,
    }

    def __init__(
        self,
        *,
        store_precision: bool = False,
        assume_centered: bool = False,
        batch_size: int | None = None,
        copy: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.store_precision, self.assume_centered = store_precision, assume_centered
        self.batch_size, self.copy, self.n_jobs = batch_size, copy, n_jobs

    def fit(self, X: Any, y: Any = None) -> Any:
        """Forget the earlier batches, and take all of X."""
        return self._learn("fit", X)

    def partial_fit(self, X: Any, y: Any = None, check_input: bool = True) -> Any:
        """Add a batch of rows."""
        return self._learn("partial_fit", X)

    def _by_operations(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        X = batch_matrix(self, X, reset)
        return moments(X, None, None, centre=not self.assume_centered, in_double=True), X

    def _by_numpy(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        X = validate_data(self, X, dtype=inputs.FLOATS, reset=reset)
        mean, offsets = centred(X, not self.assume_centered)
        return Moments(len(X), mean, offsets.T @ offsets), X

    def _take(self, batch: Any, before: dict[str, Any] | None, dtype: Any) -> dict[str, Any]:
        found = batch if before is None else Moments(**before).merge(batch)
        covariance = found.scatter / found.weight
        self.location_, self.covariance_ = found.mean.astype(dtype), covariance.astype(dtype)
        self.precision_ = linalg.pinvh(covariance).astype(dtype) if self.store_precision else None
        return vars(found)
