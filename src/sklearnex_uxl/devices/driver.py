"""A device for the length of one call. Subclasses add what the array API has no word for."""

from __future__ import annotations

import contextlib
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.operations.contract import Array, thread_budget

_STAGED_BYTES = 8 << 20
_MOST_COPYING_THREADS = 8
_OUT_OF_MEMORY = ("out of memory", "_ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED")


class Driver:
    """Works with any namespace that follows the standard."""

    # Unless its backend has already refused every task that needs float64.
    needs_double = True

    def __init__(self, device: Device) -> None:
        self.device, self.xp = device, device.xp

    @classmethod
    def count(cls) -> int:
        """The GPUs that the library sees."""
        return 0

    @classmethod
    def numbered(cls, number: int) -> Driver:
        raise NotImplementedError

    def describe(self) -> str:
        return self.device.name

    def selected(self) -> contextlib.AbstractContextManager[Any]:
        """Makes this the device that new work goes to."""
        return contextlib.nullcontext()

    def free_bytes(self) -> int:
        """The standard cannot ask, so this is a guess that running out of memory corrects."""
        return 1 << 30

    def is_out_of_memory(self, error: Exception) -> bool:
        return isinstance(error, MemoryError)

    def has_double(self) -> bool:
        return "float64" in self.xp.__array_namespace_info__().dtypes(device=self.device.handle)

    def has_matrix_units(self) -> bool:
        """Whether float16 products are fast, and are summed in float32."""
        return False

    def exact(self, dtype: Any) -> Any:
        """The narrowest dtype whose products are as precise as NumPy's `dtype`, under the user's settings."""
        return (
            self.xp.float32 if dtype == np.float32 and not self._rounds_single_products() else self.xp.float64
        )

    def _rounds_single_products(self) -> bool:
        return False

    def two_smallest(self, scores: Array) -> tuple[Array, Array, Array]:
        """Each row's least column, its value, and the least of the other columns. `scores` may be changed."""
        xp = self.xp
        places, columns = xp.argmin(scores, axis=1), xp.arange(scores.shape[1], device=self.device.handle)
        others = xp.where(places[:, None] == columns, self.put(np.inf, scores.dtype), scores)
        return places, xp.min(scores, axis=1), xp.min(others, axis=1)

    def put(self, array: Array, dtype: Any = None) -> Array:
        """A host array or number on the device, converted there to `dtype` of this namespace."""
        array = np.asarray(array)
        if not self.needs_double and array.dtype == np.float64 and dtype == self.xp.float32:
            array = array.astype(np.float32)
        if array.ndim == 2 and not array.flags.c_contiguous and array.flags.f_contiguous:
            return self.put(array.T, dtype).T
        if self._is_staged(array):
            copy = self.xp.empty(array.shape, dtype=self.device.dtype(array.dtype), device=self.device.handle)
            self._staged(array, copy, inward=True)
        else:
            copy = self.device.to_device(array)
        return copy if dtype is None else self.xp.astype(copy, dtype, copy=False)

    def get(self, array: Array, out: Array | None = None) -> Array:
        """An array on the host, in `out` if that is given."""
        if out is None:
            return self.device.to_host(array)
        if self._is_staged(out):
            self._staged(out, self.xp.reshape(self.xp.reshape(array, (-1,)), out.shape), inward=False)
        else:
            out[...] = self.device.to_host(array)
        return out

    def _is_staged(self, array: Array) -> bool:
        return False

    def _staged(self, host: Array, there: Array, *, inward: bool) -> None:
        """Copy through page-locked buffers, in threads. A plain copy fills a fifth of the link."""
        rows = max(1, _STAGED_BYTES // host[0].nbytes)
        starts = range(0, len(host), rows)
        threads = min(thread_budget(), _MOST_COPYING_THREADS, len(starts))

        def copy_share(share: int) -> None:
            with self.selected():
                buffer = (
                    self._page_locked(rows * host[0].nbytes).view(host.dtype).reshape(rows, *host.shape[1:])
                )
                for start in starts[share::threads]:
                    part = host[start : start + rows]
                    if inward:
                        buffer[: len(part)] = part
                    self._copy(buffer[: len(part)], there[start : start + rows], inward=inward)
                    if not inward:
                        part[...] = buffer[: len(part)]

        self.synchronise()
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(copy_share, range(threads)))

    def synchronise(self) -> None:
        """Wait for the work that this thread has queued."""

    def _page_locked(self, size: int) -> Array:
        raise NotImplementedError

    def _copy(self, buffer: Array, there: Array, *, inward: bool) -> None:
        """Between a page-locked buffer and a contiguous array of its shape. It returns when that is done."""
        raise NotImplementedError


class GPUDriver(Driver):
    """A device whose library can lock host pages."""

    def is_out_of_memory(self, error: Exception) -> bool:
        """Only the libraries' own allocators raise a class of their own. CUDA and cuBLAS say it in words."""
        is_said = isinstance(error, RuntimeError) and any(words in str(error) for words in _OUT_OF_MEMORY)
        return is_said or super().is_out_of_memory(error)

    def address(self, array: Array) -> int:
        """That of its first value, in the device's memory."""
        raise NotImplementedError

    def strides(self, array: Array) -> tuple[int, ...]:
        """In values."""
        raise NotImplementedError

    def stream(self) -> int:
        """The handle of this thread's current stream."""
        raise NotImplementedError

    def _is_staged(self, array: Array) -> bool:
        return self.device.name != "cpu" and array.nbytes >= 2 * _STAGED_BYTES and array.dtype.isnative
