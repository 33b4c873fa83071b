"""An SVM's whole kernel matrix on the device, with the very float32 values that libsvm would compute."""

from __future__ import annotations

import functools
import math
import platform
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import ddot

from sklearnex_uxl.backends.cuda.launching import GPU, WARP
from sklearnex_uxl.backends.cuda.panels import packed
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.svm import KernelFunction

# Whether libsvm's multiplications are fused with additions, as in scikit-learn's builds for Arm.
FUSES = int(platform.machine() == "aarch64")
_KINDS = ("linear", "poly", "rbf", "sigmoid")
_MOST_MEMORY = 0.8  # of what is free
# The host settles a value in the time that its own solver takes over some thousands.
_VALUES_PER_DOUBT, _FEW_DOUBTS = 10_000, 2_000
_EPSILON = float(np.finfo(np.float64).eps)


class KernelMatrix(NamedTuple):
    values: Array  # on the device
    pitch: int
    diagonal: Array  # on the host, in float64


def sum_of_multiples(values: Array, factor: float) -> float:
    """As libsvm adds them. On Arm, a long double holds a product exactly."""
    if not FUSES:
        return float(np.cumsum(values * factor)[-1])
    return functools.reduce(
        lambda total, term: float(total + term), values.astype(np.longdouble) * factor, 0.0
    )


def _products(A: Array, B: Array) -> Array:
    """Row by row, in the BLAS that libsvm calls."""
    return np.fromiter(map(ddot, A, B), np.float64, len(A))


def _as_libsvm(A: Array, B: Array, kernel: KernelFunction) -> Array:
    """The kernel between each row of A and that of B."""
    products = _products(A, B)
    if kernel.name == "rbf":
        exponents = -kernel.gamma * (_products(A, A) + _products(B, B) - 2 * products)
        return np.fromiter(map(math.exp, exponents), np.float64, len(A))
    if kernel.name == "linear":
        return products
    wide = np.longdouble if FUSES else np.float64
    base = (products.astype(wide) * kernel.gamma + kernel.coef0).astype(np.float64)
    if kernel.name == "sigmoid":
        return np.fromiter(map(math.tanh, base), np.float64, len(A))
    power = np.ones(len(A))
    for place in range(kernel.degree.bit_length()):
        power, base = power * base if kernel.degree >> place & 1 else power, base * base
    return power


def _rows(X: Array, chosen: Array) -> Array:
    return np.ascontiguousarray(X[chosen], np.float64)


def _has_exact_products(rows: Array) -> bool:
    return bool(np.abs(rows).max() ** 2 * rows.shape[1] < 2.0**37 and not (rows * 256 % 1).any())


def kernel_matrix(gpu: GPU, X: Array, samples: Array, kernel: KernelFunction) -> KernelMatrix:
    pitch, is_rbf = math.ceil(len(samples) / WARP) * WARP, kernel.name == "rbf"
    if 4 * pitch**2 > _MOST_MEMORY * gpu.space.room:
        raise Declined(f"the kernel matrix is too large for the memory of {gpu.space.device.name}")
    unit_error, diagonal = (8 + X.shape[1] / 4) * _EPSILON, np.ones(len(samples))
    if not is_rbf:
        diagonal = _as_libsvm(own := _rows(X, samples), own, kernel)
        unit_error *= not _has_exact_products(own)
    macros = {"NORM": "kFusedSquares" if is_rbf else "kProducts", "REAL": "double", "FUSES": FUSES}
    rows = packed(gpu, X, samples, norms=(norms := gpu.empty(pitch, np.float64)))
    room = _FEW_DOUBTS + pitch**2 // _VALUES_PER_DOUBT
    matrix, count, places = gpu.empty(pitch**2, np.float32), gpu.zeros(1, np.int64), gpu.empty(room, np.int64)
    function = _KINDS.index(kernel.name), kernel.degree, kernel.gamma, kernel.coef0, unit_error
    parts = min(rows.panels, math.ceil(4 * gpu.resident_warps / rows.panels))
    arguments = rows, parts, norms, function, matrix, (count, places, room)
    gpu.for_each_warp(
        gpu.function("svm_matrix.fill", **macros), rows.panels * parts, rows.work / parts, *arguments
    )
    if not 0 <= (doubts := int(gpu.get(count)[0])) <= room:
        raise Declined("the kernel overflows, or too many of its values depend on how libsvm rounds")
    if doubts:
        first, second = np.divmod(gpu.get(places[:doubts]), pitch)
        values = _as_libsvm(_rows(X, samples[first]), _rows(X, samples[second]), kernel)
        settle = gpu.function("svm_matrix.settle", **macros)
        gpu.for_each(settle, doubts, places, gpu.put(values, np.float32), doubts, matrix, pitch)
    return KernelMatrix(matrix, pitch, diagonal)
