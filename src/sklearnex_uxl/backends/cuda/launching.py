"""How the Python half of a kernel allocates arrays and launches the CUDA half.

Every parameter takes eight bytes: an array is its address, ``None`` a null pointer, a whole number or a truth
value an ``Index``, and a float a ``double``. A tuple is a struct of those.
"""

from __future__ import annotations

import ctypes
import functools
import itertools
import math
import struct
from collections.abc import Callable, Iterator
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np

from sklearnex_uxl.backends.cuda import card
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.driver import GPUDriver
from sklearnex_uxl.devices.workspace import Workspace, on_device
from sklearnex_uxl.operations.contract import Array, Declined

P = ParamSpec("P")
R = TypeVar("R")

WARP = 32
# The operations that one launch takes on, which is a tenth of a second or so. Ctrl-C acts between launches.
_WORK_PER_LAUNCH = 2e12
_WARPS_PER_MULTIPROCESSOR = 48
_MOST_PLAIN_VALUES = 1 << 20  # more may be worth copying through page-locked buffers
_DOUBLE, _INDEX, _WHOLE = struct.Struct("d").pack, struct.Struct("q").pack, (int, np.integer)


class Packed(NamedTuple):
    data: bytes
    value: Any  # which keeps its arrays alive


class Matrix(NamedTuple):
    """``Matrix`` of prelude.cuh: float32 or float64, with any strides."""

    values: Array
    rows: int
    columns: int
    row_stride: int
    column_stride: int
    is_double: bool


class GPU:
    def __init__(self, space: Workspace) -> None:
        if not isinstance(space.driver, GPUDriver):
            raise Declined("the kernels take the arrays of CuPy and PyTorch")
        self.space, self.xp, self._driver = space, space.xp, space.driver
        self.card, self._stream = card.named(space.device.name), space.driver.stream()

    def empty(self, shape: int | tuple[int, ...], dtype: Any) -> Array:
        device = self.space.device
        return self.xp.empty(shape, dtype=device.dtype(dtype), device=device.handle)

    def zeros(self, shape: int | tuple[int, ...], dtype: Any) -> Array:
        device = self.space.device
        return self.xp.zeros(shape, dtype=device.dtype(dtype), device=device.handle)

    def put(self, array: Array | None, dtype: Any = None) -> Array:
        """A copy in C order, which the kernel may change. Records go as their bytes."""
        if array is None:
            return None
        array = np.ascontiguousarray(array, dtype)
        return self._driver.put(array.view(np.uint8) if array.dtype.names else array)

    def get(self, array: Array) -> Array:
        if math.prod(array.shape) < _MOST_PLAIN_VALUES:
            return self.space.get(array)
        return self._driver.get(array, np.empty(array.shape, self.space.device.numpy_dtype(array)))

    def matrix(self, X: Array) -> Matrix:
        """All of X, which is uploaded once in a call."""
        if not isinstance(X, DeviceArray):
            self.space.require_room(X.nbytes, "X")
        there: Array = self.space.whole(X)
        (rows, columns), (down, across) = there.shape, self._driver.strides(there)
        return Matrix(there, rows, columns, down, across, there.dtype == self.xp.float64)

    def _packed(self, value: Any) -> bytes:
        if type(value) is Packed:
            return value.data
        if isinstance(value, float):
            return _DOUBLE(value)
        if value is None or isinstance(value, _WHOLE):
            return _INDEX(value or 0)
        if isinstance(value, tuple):
            return b"".join(map(self._packed, value))
        return _INDEX(self._driver.address(value))

    def packed(self, value: Any) -> Packed:
        """A parameter for many launches."""
        return Packed(self._packed(value), value)

    def launch(
        self, function: Any, blocks: int, threads: int, *arguments: Any, cooperative: bool = False
    ) -> None:
        """On the caller's current stream. The blocks of a `cooperative` launch may wait for each other."""
        if not blocks:
            return
        parts = [*map(self._packed, arguments)]
        buffer = ctypes.create_string_buffer(b"".join(parts))
        starts = itertools.accumulate(map(len, parts[:-1]), initial=ctypes.addressof(buffer))
        addresses = (ctypes.c_void_p * len(parts))(*starts)
        self.card.launch(function, blocks, threads, addresses, self._stream, cooperative=cooperative)

    def for_each(self, function: Any, count: int, *arguments: Any) -> None:
        """With a thread for each of `count` items, and up to a block more."""
        self.launch(function, math.ceil(count / 256), 256, *arguments)

    def for_each_warp(self, function: Any, count: int, work: float, *arguments: Any) -> None:
        """With a warp for each of `count` tasks of `work` operations. The first parameter is a ``Tasks``."""
        for first, last in self._launches(count, work):
            self.launch(function, math.ceil((last - first) / 4), 4 * WARP, (first, last), *arguments)

    @property
    def resident_warps(self) -> int:
        """Enough to keep the card busy."""
        return self.card.multiprocessors * _WARPS_PER_MULTIPROCESSOR

    def _launches(self, count: int, work: float) -> Iterator[tuple[int, int]]:
        step = max(self.resident_warps, int(2 * _WORK_PER_LAUNCH / self.card.double_slowdown / max(work, 1)))
        for first in range(0, count, step):
            if first:
                self._driver.synchronise()
            yield first, min(first + step, count)

    def function(self, name: str, **macros: object) -> Any:
        """The kernel ``"source.function"``, compiled with these macros."""
        source, _, function = name.partition(".")
        return self.card.function(source, tuple((key, str(to)) for key, to in macros.items()), function)


def on_gpu(kernel: Callable[Concatenate[GPU, P], R], *, may_repeat: bool = True) -> Callable[P, R]:
    """As `on_device`."""

    @functools.wraps(kernel)
    def run(space: Workspace, /, *args: P.args, **kwargs: P.kwargs) -> R:
        with (gpu := GPU(space)).card.current():
            return kernel(gpu, *args, **kwargs)

    return on_device(run, may_repeat=may_repeat)
