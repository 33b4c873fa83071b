"""A batch's fit, through the pipeline, with NumPy in stock's place."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextlib import nullcontext
from numbers import Integral
from typing import Any, ClassVar

import numpy as np

from sklearnex_uxl.data.spec import task
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.pipeline import intercept
from sklearnex_uxl.dispatch.workers import Patch
from sklearnex_uxl.estimators import inputs, validators
from sklearnex_uxl.operations.contract import Array, Task
from sklearnex_uxl.stock.validation import Interval

BATCH_SIZE = {"batch_size": [Interval(Integral, 1, None, closed="left"), None]}
N_JOBS = {"n_jobs": [Integral, None]}


class _NoStock:
    """These methods replace nothing of scikit-learn's."""

    def release_change(self, name: str) -> None:
        return None

    def unknown_code(self, override: Override, estimator: Any, *, in_chunks: bool) -> None:
        return None

    def patch_for(self, estimator: Any) -> Patch:
        return nullcontext


class BatchLearner:
    """Subclasses give a batch's sums in two ways, and merge them. The state that is saved is plain arrays."""

    _operation: ClassVar[str]
    _sums: dict[str, Any]
    _validate_params: Callable[[], None]

    def _by_operations(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        """The batch's sums, and X as validated. It may raise `Declined`."""
        raise NotImplementedError

    def _by_numpy(self, X: Any, y: Any, sample_weight: Any, reset: bool) -> tuple[Any, Array]:
        """The same, with scikit-learn's errors for bad input."""
        raise NotImplementedError

    def _take(self, batch: Any, before: dict[str, Any] | None, dtype: Any) -> dict[str, Any]:
        """Set the fitted attributes from all the sums, and return those."""
        raise NotImplementedError

    def _learn(self, method: str, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        self._validate_params()
        subject = next(cls for cls in type(self).__mro__ if cls.__module__.startswith("sklearnex_uxl."))
        override, original = _override(subject, method)
        return intercept(_NoStock(), override, original, (self, X, y), {"sample_weight": sample_weight})


def _add(way: str, method: str, model: Any, X: Any, y: Any, sample_weight: Any) -> Any:
    reset = method == "fit" or not hasattr(model, "_sums")
    batch, X = getattr(model, way)(X, y, sample_weight, reset)
    model._sums = model._take(batch, None if reset else model._sums, X.dtype)
    if hasattr(model, "batch_size"):
        model.n_samples_seen_ = X.shape[0] + (0 if reset else model.n_samples_seen_)
        if method == "fit":
            model.batch_size_ = model.batch_size or 5 * X.shape[1]
    return model


def _check(model: Any, X: Any, y: Any, sample_weight: Any = None) -> Task:
    return task(model._operation, X)


@functools.cache
def _override(subject: type, method: str) -> tuple[Override, Callable[..., Any]]:
    run, original = (functools.partial(_add, way, method) for way in ("_by_operations", "_by_numpy"))
    return Override(subject, method, _check, run, required=lambda model, X: True), original


def batch_matrix(model: Any, X: Any, reset: bool) -> Array:
    with inputs.validating():
        matrix = validators.matrix(X, dtype=inputs.FLOATS)
        validators.names(model, X, reset=reset)
    return inputs.as_floats(matrix)


def centred(X: Array, centre: bool) -> tuple[Array, Array]:
    """The mean, or zeros, and X about it, in float64."""
    if not centre:
        return np.zeros(X.shape[1]), X.astype(np.float64)
    offsets = np.subtract(X, X[0], dtype=np.float64)  # so a constant column is exactly zero
    return X[0] + (mean := offsets.mean(axis=0)), offsets - mean
