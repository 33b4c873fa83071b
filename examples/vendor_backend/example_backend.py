"""A backend for sklearnex-uxl in a package of its own. NumPy stands in for a vendor's library."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backend import Backend, Declined, Kernel, Moments, NotFinite, Task

Array = np.ndarray

MOST_COLUMNS = 1_000
FEWEST_ROWS = 5_000


@np.errstate(all="ignore")
def moments(X: Array, Y: Array | None, weights: Array | None, *, centre: bool, in_double: bool) -> Moments:
    # Everything is in double precision here, which satisfies either value of `in_double`.
    data = np.hstack([X] if Y is None else [X, Y], dtype=np.float64)
    weights = np.ones(len(X)) if weights is None else weights.astype(np.float64)
    total, mean = float(weights.sum()), np.zeros(data.shape[1])
    if centre and total:
        # Starting from one of the rows keeps the digits of data far from zero, and constants exact.
        start = data[weights.argmax()].copy()
        data -= start
        step = weights @ data / total
        data -= step
        mean = start + step
    data *= np.sqrt(weights)[:, None]
    scatter = data.T @ data
    if not np.isfinite(scatter).all():
        raise NotFinite
    if (data.any(axis=0) & (scatter.diagonal() < 1e-280)).any():
        raise Declined("a column's values are too small to square")
    return Moments(total, mean, scatter)


@np.errstate(all="ignore")
def project(X: Array, origin: Array | None, directions: Array, bias: Array | None) -> Array:
    dtype = np.result_type(X, directions)
    shifted = np.subtract(X, 0 if origin is None else origin, dtype=dtype)
    result = shifted @ directions.T
    if bias is not None:
        result += bias
    if not (np.isfinite(shifted).all() and np.isfinite(result).all()):
        raise NotFinite
    return result


def can_run(task: Task) -> str | None:
    if task.layout == "sparse":
        return "sparse input is not supported"
    return f"more than {MOST_COLUMNS} columns do not fit" if task.columns > MOST_COLUMNS else None


def should_run(task: Task) -> str | None:
    return "so few rows do not repay the set-up" if task.rows < FEWEST_ROWS else None


KERNELS = {"moments": Kernel(moments, can_run, should_run), "project": Kernel(project, can_run, should_run)}


class ExampleBackend(Backend):
    """A real backend would open its library in ``__init__``, and raise there if the hardware is missing."""

    priority = 100

    def kernel(self, operation: str) -> Kernel | None:
        return KERNELS.get(operation)

    def describe(self) -> str:
        return f"NumPy {np.__version__}"
