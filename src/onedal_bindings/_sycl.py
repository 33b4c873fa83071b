"""oneDAL's kernels on dpnp arrays, run where those live. A call returns when the device has finished.

Shapes and queues are checked here. Values are not: apart from `is_finite`, `covariance` and `products`,
a kernel needs rows whose squared norms are finite. Results are on the same queue unless they are NumPy.
"""

from __future__ import annotations

import functools
import math
from typing import Any, TypeAlias

import numpy as np

from onedal_bindings._arguments import MOST_ROWS, Floats
from onedal_bindings._device_library import extension
from onedal_bindings._neighbours import MOST_NEIGHBOURS
from onedal_bindings._svm import SupportVectors

DeviceArray: TypeAlias = Any

# The GPU search takes rows in runs of this many, or of twice as many, and needs k in the last run too.
SEARCH_RUN = 4096
# It also allocates up to this much in one piece, whatever the input.
SEARCH_SCRATCH_BYTES = 2**29
# The GPU solver's working set must fill a sub-group.
FEWEST_SVC_ROWS = 64
LARGEST_WORK_GROUP = 1024


def _matrix(name: str, array: DeviceArray, like: DeviceArray = None, dtype: Any = None) -> DeviceArray:
    """`array` in row-major order, on the queue of `like`, and with its dtype unless another is given."""
    if not hasattr(array, "__sycl_usm_array_interface__"):
        raise TypeError(f"{name} must be a dpnp array")
    like = array if like is None else like
    if like.dtype not in (np.float32, np.float64):
        raise TypeError(f"{name} must be of float32 or float64")
    if array.ndim != 2 or not array.size or max(array.shape) > MOST_ROWS:
        raise ValueError(f"{name} must have two axes, each of 1 to {MOST_ROWS}, not the shape {array.shape}")
    if array.sycl_queue != like.sycl_queue:
        raise ValueError(f"{name} and X are on different queues")
    return array.__array_namespace__().asarray(array, dtype=dtype or like.dtype, order="C")


def _pair(X: DeviceArray, name: str, other: DeviceArray) -> tuple[DeviceArray, DeviceArray]:
    X, other = _matrix("X", X), _matrix(name, other, X)
    if other.shape[1] != X.shape[1]:
        raise ValueError(f"{name} has {other.shape[1]} columns, and X has {X.shape[1]}")
    return X, other


def _column(name: str, values: DeviceArray, length: int, like: DeviceArray, dtype: Any = None) -> DeviceArray:
    if values.shape != (length,):
        raise ValueError(f"{name} must have the shape {(length,)}, not {values.shape}")
    return _matrix(name, values[:, None], like, dtype)


def _empty(like: DeviceArray, rows: int, columns: int, dtype: Any = None) -> DeviceArray:
    return like.__array_namespace__().empty((rows, columns), dtype=dtype or like.dtype, device=like.device)


def _described(value: Any) -> Any:
    """A row-major matrix as the module takes it. Any other argument is left as it is."""
    if isinstance(value, np.ndarray):
        return value.ctypes.data, *value.shape, value.dtype.char
    if (memory := getattr(value, "__sycl_usm_array_interface__", None)) is None:
        return value
    return memory["data"][0] + memory.get("offset", 0) * value.itemsize, *value.shape, value.dtype.char


@functools.lru_cache(maxsize=16)
def _in_order(context: Any, device: Any) -> Any:
    """Some of oneDAL's kernels race on an out-of-order queue, which is what dpctl makes by default."""
    import dpctl

    return dpctl.SyclQueue(context, device, property="in_order")


def _run(function: str, threads: int, X: DeviceArray, *arguments: Any) -> Any:
    module, queue = extension(), _in_order(X.sycl_context, X.sycl_device)
    X.sycl_queue.wait()
    try:
        target = module.Target(threads, queue._get_capsule())
        return getattr(module, function)(target, *map(_described, (X, *arguments)))
    finally:
        queue.wait()


def is_finite(X: DeviceArray, *, threads: int) -> bool:
    return _run("is_finite", threads, _matrix("X", X))


def covariance(X: DeviceArray, *, threads: int) -> Floats:
    """The columns' covariance matrix about zero, divided by the number of rows."""
    X = _matrix("X", X)
    means, matrix = (np.empty((rows, X.shape[1]), X.dtype) for rows in (1, X.shape[1]))
    _run("covariance", threads, X, True, means, matrix)
    return matrix


def products(X: DeviceArray, Y: DeviceArray, *, threads: int) -> DeviceArray:
    """The linear kernel: ``X @ Y.T``."""
    X, Y = _pair(X, "Y", Y)
    out = _empty(X, X.shape[0], Y.shape[0])
    _run("kernel_matrix", threads, X, Y, extension().Kernel(0, 1.0, 0.0, 1), out)
    return out


def kmeans_assign(X: DeviceArray, centres: DeviceArray, *, threads: int) -> DeviceArray:
    """The int32 index of each row's nearest centre."""
    X, centres = _pair(X, "centres", centres)
    labels = _empty(X, X.shape[0], 1, np.int32)
    _run("kmeans_assign", threads, X, centres, labels)
    return labels[:, 0]


def log_loss_gradient(X: DeviceArray, labels: DeviceArray, model: DeviceArray, *, threads: int) -> Floats:
    """The mean log-loss's gradient for labels of 0 and 1. It and `model` start with the intercept."""
    X = _matrix("X", X)
    labels, model = (
        _column("labels", labels, X.shape[0], X, np.int32),
        _column("model", model, X.shape[1] + 1, X),
    )
    value, gradient = np.empty((1, 1), X.dtype), np.empty(model.shape, X.dtype)
    _run("log_loss", threads, X, labels, model, value, gradient)
    return gradient[:, 0]


def nearest_neighbours(
    X: DeviceArray, queries: DeviceArray, k: int, *, threads: int
) -> tuple[DeviceArray, DeviceArray]:
    """The distances and int32 indices of the k rows of X nearest to each query, from a matrix product."""
    X, queries = _pair(X, "queries", queries)
    if not 1 <= k <= (most := min(X.shape[0] % SEARCH_RUN or SEARCH_RUN, MOST_NEIGHBOURS)):
        raise ValueError(f"k must be from 1 to {most}, not {k}")
    found = _empty(X, queries.shape[0], k), _empty(X, queries.shape[0], k, np.int32)
    _run("nearest_neighbours", threads, X, queries, *found)
    return found


def connected_rows(X: DeviceArray, radius: float, *, threads: int) -> Any:
    """A NumPy label for each row, shared by rows that steps no longer than `radius` connect."""
    X = _matrix("X", X, dtype=np.float64)
    if not 0 < radius < math.inf:
        raise ValueError("radius must be positive and finite")
    labels = np.empty((X.shape[0], 1), np.int32)
    _run("connected_rows", threads, X, float(radius), labels)
    return labels[:, 0]


def svc_train(
    X: DeviceArray,
    labels: Floats,
    bound: float,
    *,
    gamma: float | None,
    tolerance: float,
    cache_megabytes: float,
    threads: int,
    max_rounds: int = 10_000,
) -> SupportVectors:
    """As the host's `svc_train`, with one bound for all rows. Without `gamma` the kernel is linear."""
    X = _matrix("X", X)
    if X.shape[0] < FEWEST_SVC_ROWS:
        raise ValueError(f"X must have at least {FEWEST_SVC_ROWS} rows")
    if set(np.unique(labels).tolist()) != {-1, 1}:
        raise ValueError("labels must hold both 1 and -1, and nothing else")
    limits = np.finfo(X.dtype)
    if not all(
        limits.tiny * 16 < value < limits.max / 16 for value in (bound, 1 if gamma is None else gamma)
    ):
        raise ValueError("the bound and gamma must be positive and finite")
    if not (0 < tolerance < 1 and 0 < cache_megabytes < 2**30 and 0 < max_rounds < 2**31):
        raise ValueError("tolerance must lie between 0 and 1, and max_rounds and cache_megabytes be positive")
    # The solver reads up to a work-group's length past the last label.
    padded = np.pad(labels.astype(X.dtype), (0, LARGEST_WORK_GROUP))
    signs = X.__array_namespace__().asarray(padded, device=X.device)[: len(labels)]
    kernel = extension().Kernel(*((0, 1.0) if gamma is None else (2, float(gamma))), 0.0, 1)
    support, coefficients = np.empty((X.shape[0], 1), np.int32), np.empty((X.shape[0], 1), X.dtype)
    bias, rounds = np.zeros((1, 1), X.dtype), np.zeros((1, 1), np.int32)
    problem = X, _column("labels", signs, X.shape[0], X), float(bound), kernel
    settings = float(tolerance), int(max_rounds), float(cache_megabytes)
    count = _run("svc_train", threads, *problem, *settings, support, coefficients, bias, rounds)
    return SupportVectors(support[:count, 0], coefficients[:count, 0], bias.item(), rounds.item())
