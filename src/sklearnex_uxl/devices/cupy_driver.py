"""CuPy's devices."""

from __future__ import annotations

import contextlib
import os
from typing import Any

import cupy
import cupyx
import numpy as np
from array_api_compat import cupy as xp
from cupy.cuda import runtime

from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import Driver, GPUDriver
from sklearnex_uxl.operations.contract import Array

# CuPy's own reductions of float16 take four times as long. A warp reads a row, and then merges its lanes.
_TWO_SMALLEST = cupy.RawKernel(
    """
    extern "C" __global__ void two_smallest(const unsigned short* scores, long long rows, int columns,
                                            long long* places, float* firsts, float* seconds) {
      const long long row = (blockIdx.x * (long long)blockDim.x + threadIdx.x) / 32;
      if (row >= rows) return;
      float first = 3e38f, second = 3e38f;
      int place = 0;
      for (int column = threadIdx.x % 32; column < columns; column += 32) {
        float value;
        asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(scores[row * columns + column]));
        second = fminf(second, fmaxf(first, value));
        if (value < first) first = value, place = column;
      }
      for (int step = 16; step; step /= 2) {
        const float value = __shfl_down_sync(~0u, first, step), next = __shfl_down_sync(~0u, second, step);
        const int column = __shfl_down_sync(~0u, place, step);
        second = fminf(fminf(second, next), fmaxf(first, value));
        if (value < first) first = value, place = column;
      }
      if (threadIdx.x % 32 == 0) places[row] = place, firsts[row] = first, seconds[row] = second;
    }
    """,
    "two_smallest",
)


class CuPyDriver(GPUDriver):
    @classmethod
    def count(cls) -> int:
        return runtime.getDeviceCount()

    @classmethod
    def numbered(cls, number: int) -> Driver:
        return cls(Device(xp, cupy.cuda.Device(number), f"cuda:{number}"))

    def describe(self) -> str:
        card = runtime.getDeviceProperties(self.device.handle.id)
        return f"{card['name'].decode()}, {card['totalGlobalMem'] >> 30} GiB, through CuPy {cupy.__version__}"

    def selected(self) -> contextlib.AbstractContextManager[Any]:
        return cupy.cuda.Device(self.device.handle.id)

    def free_bytes(self) -> int:
        pool = cupy.get_default_memory_pool()
        free = runtime.memGetInfo()[0] + pool.free_bytes()
        return min(free, pool.get_limit() - pool.used_bytes()) if pool.get_limit() else free

    def has_matrix_units(self) -> bool:
        return not runtime.is_hip and int(self.device.handle.compute_capability) >= 70

    def _rounds_single_products(self) -> bool:
        return os.environ.get("CUPY_TF32", "0") != "0"

    def two_smallest(self, scores: Array) -> tuple[Array, Array, Array]:
        if scores.dtype != np.float16:
            return super().two_smallest(scores)
        (rows, columns), scores = scores.shape, cupy.ascontiguousarray(scores)
        found = cupy.empty(rows, np.int64), cupy.empty(rows, np.float32), cupy.empty(rows, np.float32)
        _TWO_SMALLEST(((rows + 7) // 8,), (256,), (scores, np.int64(rows), np.int32(columns), *found))
        return found

    def address(self, array: Array) -> int:
        return array.data.ptr

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(stride // array.itemsize for stride in array.strides)

    def stream(self) -> int:
        return cupy.cuda.get_current_stream().ptr

    def synchronise(self) -> None:
        cupy.cuda.get_current_stream().synchronize()

    def _page_locked(self, size: int) -> Array:
        return cupyx.empty_pinned(size, np.uint8)

    def _copy(self, buffer: Array, there: Array, *, inward: bool) -> None:
        ends = (there.data.ptr, buffer.ctypes.data) if inward else (buffer.ctypes.data, there.data.ptr)
        runtime.memcpy(*ends, buffer.nbytes, runtime.memcpyDefault)


DRIVER = CuPyDriver
