"""Where another library's array lives, and how arrays cross between there and the host."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np

from sklearnex_uxl.devices import sycl
from sklearnex_uxl.devices.sycl import sycl_name
from sklearnex_uxl.operations.contract import Array

_DLPACK_CPU, _DLPACK_SYCL = 1, 14
_DLPACK_NAMES = {2: "cuda", 10: "cuda", 13: "cuda"}  # PyTorch and CuPy call ROCm "cuda" too
_DTYPES = (
    "float64",
    "float32",
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


def is_device_input(value: object) -> bool:
    """Whether it is an array of another library that follows the array API."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(type(value), "__dlpack__"):
        return False
    from array_api_compat import is_array_api_obj

    return is_array_api_obj(value)


class Device:
    """An array namespace and one of its devices."""

    fallback_reason: str | None = None  # why the call's X was copied from this SYCL device

    def __init__(self, xp: Any, handle: Any, name: str) -> None:
        self.xp, self.handle, self.name = xp, handle, name

    @classmethod
    def of(cls, array: Array) -> Device:
        import array_api_compat as compat

        xp, handle = compat.array_namespace(array), compat.device(array)
        if hasattr(handle, "sycl_device"):
            return cls(xp, handle, sycl_name(handle.sycl_device))
        try:
            kind, number = array.__dlpack_device__()
            if kind == _DLPACK_CPU:
                np.asarray(array.detach()[None][:0] if hasattr(array, "detach") else array)
                return cls(xp, handle, "cpu")
            if kind == _DLPACK_SYCL and sycl.devices():
                return _ThroughDpnp(xp, array)
            return cls(xp, handle, f"{_DLPACK_NAMES[kind]}:{number}")
        except (BufferError, KeyError, RuntimeError, TypeError, ValueError):
            return cls(xp, handle, str(handle))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and (self.xp, self.handle) == (other.xp, other.handle)

    def view(self, array: Array) -> Array:
        """The caller's array, in the namespace that computes on it."""
        return array

    def for_caller(self, array: Array) -> Array:
        """The reverse of `view`."""
        return array

    def dtype(self, dtype: Any) -> Any:
        """This namespace's name for a NumPy dtype."""
        return getattr(self.xp, np.dtype(dtype).name)

    def numpy_dtype(self, array: Array) -> np.dtype[Any] | None:
        return next((np.dtype(name) for name in _DTYPES if array.dtype == getattr(self.xp, name, None)), None)

    def to_device(self, array: Array) -> Array:
        """A host array, on this device."""
        array = np.require(array, array.dtype.newbyteorder("="), ("C", "A", "W", "E"))
        return self.xp.asarray(array, device=self.handle)

    def to_host(self, array: Array) -> Array:
        """An array of this namespace, as a NumPy array. One in host memory is not copied."""
        if hasattr(array, "detach"):  # PyTorch
            return array.numpy(force=True)
        if hasattr(array, "get"):  # CuPy
            return array.get(order="A")
        if hasattr(array, "sycl_queue"):  # dpnp
            return self.xp.asnumpy(array)
        if self.name != "cpu" and self.xp.__name__ == "array_api_strict":
            array = array.to_device(self.xp.Device("CPU_DEVICE"))
        return np.asarray(array)


class _ThroughDpnp(Device):
    """For another library's arrays on a SYCL device, such as PyTorch's ``xpu`` tensors. None is copied."""

    def __init__(self, library: Any, array: Array) -> None:
        import dpnp

        self._library, self.xp = library, dpnp
        handle = self.view(array).device
        super().__init__(dpnp, handle, sycl_name(handle.sycl_device))

    def view(self, array: Array) -> Array:
        if isinstance(array, self.xp.ndarray):
            return array
        if hasattr(array, "is_xpu"):  # DLPack does not make PyTorch finish its work on a SYCL device
            sys.modules["torch"].xpu.synchronize(array.device)
            array = array.detach()
        return self.xp.from_dlpack(array)

    def for_caller(self, array: Array) -> Array:
        array.sycl_queue.wait()
        return self._library.from_dlpack(array)

    def to_host(self, array: Array) -> Array:
        return self.xp.asnumpy(self.view(array))
