"""Kernel matrices and two-class support vector machines."""

from __future__ import annotations

import math
import operator
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from onedal_bindings._arguments import Floats, column, largest_square, matrix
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
    """The kernel between each row of X and each row of Y. Both must be finite.

    With ``p = x @ y``, the kernels are ``p``, ``(gamma * p + coef0) ** degree``,
    ``exp(-gamma * |x - y| ** 2)`` and ``tanh(gamma * p + coef0)``.
    """
    X = matrix("X", X)
    Y = matrix("Y", Y, like=X)
    function = _kernel(kernel, gamma, coef0, degree, X, max(largest_square("X", X), largest_square("Y", Y)))
    count = len(Y)
    # With AVX-512, oneDAL's RBF kernel writes past the end of a row that is not whole cache lines.
    if kernel == "rbf" and (spare := -count % (64 // Y.itemsize)):
        Y = np.pad(Y, ((0, spare), (0, 0)))
    out = np.empty((len(X), len(Y)), X.dtype)
    extension().kernel_matrix(target(threads), X, Y, function, out)
    return np.ascontiguousarray(out[:, :count])


def _require_memory(X: Floats, cache_megabytes: float) -> None:
    """Raise `MemoryError` unless the solver has room: it crashes where some of its allocations fail."""
    (rows, columns), block = X.shape, min(len(X), _WORKING_SET)
    cache = min(rows * rows, max(rows * block, int(cache_megabytes * 2**20) // X.itemsize))
    np.empty(cache + 2 * block * (block + columns) + X.size + 16 * rows + _SLACK, X.dtype)


def svc_train(
    X: Floats,
    labels: Floats,
    bounds: Floats,
    *,
    kernel: KernelName,
    gamma: float = 1.0,
    coef0: float = 0.0,
    degree: int = 3,
    tolerance: float = 1e-3,
    max_rounds: int = 10_000,
    cache_megabytes: float = 200,
    threads: int | None = None,
) -> SupportVectors:
    """Train a two-class SVM, on `labels` of 1 and -1, where ``bounds[i] > 0`` is row i's ``C``.

    A round solves the problem on a block of rows. oneDAL also stops when rounds make no progress, so
    a caller that needs `tolerance` to hold must check the result. The kernel is as in `kernel_matrix`.
    """
    X = matrix("X", X)
    function = _kernel(kernel, gamma, coef0, degree, X, largest_square("X", X))
    labels, bounds = column("labels", labels, len(X), X.dtype), column("bounds", bounds, len(X), X.dtype)
    if set(np.unique(labels).tolist()) != {-1, 1}:
        raise ValueError("labels must hold both 1 and -1, and nothing else")
    if not (bounds > 0).all():
        raise ValueError("bounds must be positive")
    if not (0 < tolerance < 1 and 0 < cache_megabytes < 2**30 and 0 < operator.index(max_rounds) < 2**31):
        raise ValueError("tolerance must lie between 0 and 1, and max_rounds and cache_megabytes be positive")
    support, coefficients = np.empty((len(X), 1), np.int32), np.empty((len(X), 1), X.dtype)
    bias, rounds = np.zeros((1, 1), X.dtype), np.zeros((1, 1), np.int32)
    _require_memory(X, cache_megabytes)
    settings = float(tolerance), int(max_rounds), float(cache_megabytes)
    count = extension().svc_train(
        target(threads), X, labels, bounds, function, *settings, support, coefficients, bias, rounds
    )
    return SupportVectors(support[:count, 0], coefficients[:count, 0], bias.item(), rounds.item())
