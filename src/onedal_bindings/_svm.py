"""Kernel matrices and support vector machines. A machine's rows may be a SciPy CSR matrix of float64."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import MOST_ROWS, Floats, column, largest_square, matrix
from onedal_bindings._errors import OneDALError
from onedal_bindings._library import extension, target

if TYPE_CHECKING:
    from onedal_bindings import _host

KernelName: TypeAlias = Literal["linear", "poly", "rbf", "sigmoid"]
_KERNELS = ("linear", "poly", "rbf", "sigmoid")

# The most rows that a round of the solver takes, and values to allow for its threads' own buffers.
_WORKING_SET = 2048
_SLACK = 2**22


class SupportVectors(NamedTuple):
    """The decision function is ``kernel(x, X[support]) @ coefficients + bias``."""

    support: NDArray[np.int32]
    coefficients: Floats
    bias: float
    rounds: int


def _kernel(name: str, gamma: float, coef0: float, degree: int, X: Floats, square: float) -> _host.Kernel:
    """Checks that the kernel is finite on rows whose squared norms stay below `square`."""
    if name not in _KERNELS:
        raise ValueError(f"kernel must be one of {', '.join(_KERNELS)}, not {name!r}")
    gamma, coef0, degree = float(gamma), float(coef0), operator.index(degree)
    limits = np.finfo(X.dtype)
    largest = float(limits.max) / 16
    if name == "linear":
        return extension().Kernel(0, 1.0, 0.0, 1)
    if not (float(limits.tiny) * 16 < gamma < largest and math.isfinite(coef0) and 0 <= degree <= 1000):
        raise ValueError("gamma must be positive, coef0 finite, and degree between 0 and 1000")
    power = max(degree, 1) if name == "poly" else 1
    if not power * math.log(max(4 * gamma * square + abs(coef0), 1)) < math.log(largest):
        raise ValueError(f"the {name} kernel may overflow {X.dtype} on these values")
    return extension().Kernel(_KERNELS.index(name), gamma, coef0, degree)


def kernel_matrix(
    X: Floats,
    Y: Floats,
    *,
    kernel: KernelName,
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    threads: int | None = None,
) -> Floats:
    """The kernel between each row of X and each row of Y. Both must be finite, unless it is linear.

    With ``p = x @ y``, the kernels are ``p``, ``(gamma * p + coef0) ** degree``,
    ``exp(-gamma * |x - y| ** 2)`` and ``tanh(gamma * p + coef0)``.
    """
    X = matrix("X", X)
    Y = matrix("Y", Y, like=X)
    square = 0.0 if kernel == "linear" else max(largest_square("X", X), largest_square("Y", Y))
    function = _kernel(kernel, gamma, coef0, degree, X, square)
    count = len(Y)
    # With AVX-512, oneDAL's RBF kernel writes past the end of a row that is not whole cache lines.
    if kernel == "rbf" and (spare := -count % (64 // Y.itemsize)):
        Y = np.pad(Y, ((0, spare), (0, 0)))
    out = np.empty((len(X), len(Y)), X.dtype)
    extension().kernel_matrix(target(threads), X, Y, function, out)
    return np.ascontiguousarray(out[:, :count])


class _Rows(NamedTuple):
    table: Any  # as the extension takes it
    values: Floats
    shape: tuple[int, int]
    square: float  # a bound on any row's squared norm


def _rows(name: str, X: Any, dtype: Any = None) -> _Rows:
    if getattr(X, "format", None) != "csr":
        X = matrix(name, X)
        with np.errstate(over="ignore"):
            X = X if dtype is None else X.astype(dtype, copy=False)
        return _Rows(X, X, X.shape, largest_square(name, X))
    X = type(X)((X.data, X.indices, X.indptr), X.shape, dtype=np.float64)  # with no flags remembered
    X.check_format(full_check=True)
    lengths = np.diff(X.indptr)
    if not (X.has_canonical_format and X.nnz and lengths.all() and max(X.shape) <= MOST_ROWS):
        raise ValueError(f"each sparse row of {name} must have values, in rising order of their columns")
    values = np.require(X.data, None, ["C", "A"])
    indices, starts = (np.add(each, 1, dtype=np.int64) for each in (X.indices, X.indptr))
    square = largest_square(name, values[:, None]) * int(lengths.max())
    return _Rows(extension().Csr(values, indices, starts, X.shape[1]), values, X.shape, square)


def _require_memory(X: _Rows, cache_megabytes: float) -> None:
    """Raise `MemoryError` unless the solver has room: it crashes where some of its allocations fail."""
    rows, block = X.shape[0], min(2 * X.shape[0], _WORKING_SET)
    cache = min(rows * rows, max(rows * block, int(cache_megabytes * 2**20) // X.values.itemsize))
    blocks = 2 * block * (block + X.values.size // rows)
    np.empty(cache + blocks + X.values.size + 32 * rows + _SLACK, X.values.dtype)


def _train(
    X: _Rows,
    y: Floats,
    bounds: Floats,
    kernel: tuple[str, float, float, int],
    form: tuple[bool, float, float],
    settings: tuple[float, int, float],
    threads: int | None,
) -> SupportVectors:
    (rows, _), dtype, (regresses, nu, epsilon) = X.shape, X.values.dtype, form
    tolerance, max_rounds, cache_megabytes = settings
    function, bounds = _kernel(*kernel, X.values, X.square), column("bounds", bounds, rows, dtype)
    if not (bounds > 0).all() or (nu and np.ptp(bounds)):
        raise ValueError("bounds must be positive, and with nu all the same")
    if not (0 <= nu <= 1 and 0 <= epsilon < np.finfo(dtype).max / 16 and rows > 1):
        raise ValueError(
            "nu must lie between 0 and 1, epsilon be finite and not negative, and X have two rows"
        )
    if not (0 < tolerance < 1 and 0 < cache_megabytes < 2**30 and 0 < operator.index(max_rounds) < 2**31):
        raise ValueError("tolerance must lie between 0 and 1, and max_rounds and cache_megabytes be positive")
    support, coefficients = np.empty((rows, 1), np.int32), np.empty((rows, 1), dtype)
    bias, rounds = np.zeros((1, 1), dtype), np.zeros((1, 1), np.int32)
    _require_memory(X, cache_megabytes)
    solver = extension().Solver(
        regresses, float(nu), float(epsilon), float(tolerance), int(max_rounds), float(cache_megabytes)
    )
    count = extension().svm_train(
        target(threads), X.table, y, bounds, function, solver, support, coefficients, bias, rounds
    )
    if not (np.isfinite(coefficients[:count]).all() and np.isfinite(bias).all()):
        raise OneDALError("the solver's result is not finite")
    return SupportVectors(support[:count, 0], coefficients[:count, 0], bias.item(), rounds.item())


def svc_train(
    X: Any,
    labels: Floats,
    bounds: Floats,
    *,
    kernel: KernelName,
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    nu: float = 0.0,
    tolerance: float = 1e-3,
    max_rounds: int = 10_000,
    cache_megabytes: float = 200,
    threads: int | None = None,
) -> SupportVectors:
    """Train a two-class SVM, on `labels` of 1 and -1, where ``bounds[i] > 0`` is row i's ``C``.

    With `nu` it is a nu-SVC, which has no ``C``. A round solves the problem on a block of rows. oneDAL also
    stops when rounds make no progress, so a caller that needs `tolerance` to hold must check the result. The
    kernel is as in `kernel_matrix`.
    """
    rows = _rows("X", X)
    labels = column("labels", labels, rows.shape[0], rows.values.dtype)
    kinds, counts = np.unique(labels, return_counts=True)
    if kinds.tolist() != [-1, 1]:
        raise ValueError("labels must hold both 1 and -1, and nothing else")
    if not nu * len(labels) <= 2 * counts.min():
        raise ValueError("nu is infeasible")
    settings = tolerance, max_rounds, cache_megabytes
    return _train(rows, labels, bounds, (kernel, gamma, coef0, degree), (False, nu, 0.0), settings, threads)


def svr_train(
    X: Any,
    targets: Floats,
    bounds: Floats,
    *,
    kernel: KernelName,
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    epsilon: float = 0.1,
    nu: float = 0.0,
    tolerance: float = 1e-3,
    max_rounds: int = 10_000,
    cache_megabytes: float = 200,
    threads: int | None = None,
) -> SupportVectors:
    """Train an epsilon-SVR, or with `nu` a nu-SVR. The rest is as in `svc_train`."""
    rows = _rows("X", X)
    targets = column("targets", targets, rows.shape[0], rows.values.dtype)
    largest_square("targets", targets)
    form, settings = (True, nu, epsilon), (tolerance, max_rounds, cache_megabytes)
    return _train(rows, targets, bounds, (kernel, gamma, coef0, degree), form, settings, threads)


def svm_decide(
    X: Any,
    vectors: Any,
    coefficients: Floats,
    *,
    kernel: Literal["linear", "rbf"],
    gamma: float = 1.0,
    threads: int | None = None,
) -> Floats:
    """``kernel(X, vectors) @ coefficients``, in float64. Both matrices are dense, or both are sparse."""
    if kernel not in ("linear", "rbf"):
        raise ValueError("kernel must be linear or rbf: with another, oneDAL is wrong for a block of one row")
    rows, support = _rows("X", X, np.float64), _rows("vectors", vectors, np.float64)
    if rows.shape[1] != support.shape[1] or type(rows.table) is not type(support.table):
        raise ValueError("vectors must have the columns of X, and be sparse if it is")
    function = _kernel(kernel, gamma, 0, 1, rows.values, max(rows.square, support.square))
    factors, out = (
        column("coefficients", coefficients, support.shape[0], rows.values.dtype),
        np.empty((rows.shape[0], 1)),
    )
    extension().svm_decide(
        target(threads), rows.table, support.table, factors, np.zeros((1, 1)), function, out
    )
    return out[:, 0]
