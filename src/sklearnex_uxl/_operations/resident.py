"""Data that is not in a NumPy array, behind the part of NumPy's interface that estimators need."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sklearnex_uxl._operations.contract import Array, Declined
from sklearnex_uxl._operations.queues import sycl_name

_DLPACK_CPU = 1
_DLPACK_NAMES = {2: "cuda", 10: "cuda", 13: "cuda", 14: "sycl"}  # PyTorch and CuPy call ROCm "cuda" too
_DTYPES = (
    "float64",
    "float32",
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
)


class NeedsHost(Declined):
    def __init__(self, reason: str = "a step of this call needs the data on the host") -> None:
        super().__init__(reason)


def is_foreign(value: object) -> bool:
    """Whether it is an array of another library that follows the array API."""
    if isinstance(value, np.ndarray | np.generic) or not hasattr(type(value), "__dlpack__"):
        return False
    from array_api_compat import is_array_api_obj

    return is_array_api_obj(value)


class Home:
    """An array namespace and one of its devices."""

    left_because: str | None = None  # why the call's X was copied from this SYCL device

    def __init__(self, xp: Any, handle: Any, name: str) -> None:
        self.xp, self.handle, self.name = xp, handle, name

    @classmethod
    def of(cls, array: Array) -> Home:
        import array_api_compat as compat

        xp, handle = compat.array_namespace(array), compat.device(array)
        if hasattr(handle, "sycl_device"):
            return cls(xp, handle, sycl_name(handle.sycl_device))
        try:
            kind, number = array.__dlpack_device__()
            if kind == _DLPACK_CPU:
                np.asarray(array.detach()[None][:0] if hasattr(array, "detach") else array)
                return cls(xp, handle, "cpu")
            return cls(xp, handle, f"{_DLPACK_NAMES[kind]}:{number}")
        except (BufferError, KeyError, RuntimeError, TypeError, ValueError):
            return cls(xp, handle, str(handle))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Home) and (self.xp, self.handle) == (other.xp, other.handle)

    def dtype(self, dtype: Any) -> Any:
        """This namespace's name for a NumPy dtype."""
        return getattr(self.xp, np.dtype(dtype).name)

    def numpy_dtype(self, array: Array) -> np.dtype[Any] | None:
        return next((np.dtype(name) for name in _DTYPES if array.dtype == getattr(self.xp, name, None)), None)

    def take_in(self, array: Array) -> Array:
        """A host array, on this device."""
        array = np.require(array, array.dtype.newbyteorder("="), ("C", "A", "W", "E"))
        return self.xp.asarray(array, device=self.handle)

    def hand_out(self, array: Array) -> Array:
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


class Resident(NDArrayOperatorsMixin):
    """An array that stays in its home. Slices stay there too, and chosen rows come back as NumPy.

    Any other use of the caller's data raises `NeedsHost`, and the call starts again on a host copy.
    Any other use of an operation's result copies just that result to the host.
    """

    def __init__(self, array: Array, home: Home, *, is_result: bool = False) -> None:
        if (dtype := home.numpy_dtype(array)) is None:
            raise NeedsHost
        self.array, self.home, self.is_result = array, home, is_result
        self.shape, self.ndim, self.dtype = tuple(array.shape), array.ndim, dtype

    def __len__(self) -> int:
        return self.shape[0]

    def outline(self) -> Array:
        """A NumPy array of this shape and dtype that takes no memory, for validators that read no values."""
        return np.broadcast_to(np.zeros((), self.dtype), self.shape)

    def _like(self, array: Array) -> Resident:
        return Resident(array, self.home, is_result=self.is_result)

    def astype(self, dtype: Any, copy: bool = True) -> Resident:
        return self._like(self.home.xp.astype(self.array, self.home.dtype(dtype), copy=copy))

    def __getitem__(self, key: Any) -> Array:
        home = self.home
        if isinstance(key, slice) and key.step is None:
            return self._like(self.array[slice(*key.indices(len(self))), ...])
        if (
            isinstance(key, tuple)
            and self.ndim == 2
            and isinstance(key[0], slice)
            and isinstance(key[1], int)
        ):
            return self._like(self.array[key])
        if isinstance(key, int | np.integer | np.ndarray) and np.asarray(key).dtype.kind in "iu":
            rows = home.take_in(np.ravel(key).astype(np.int64) % len(self))
            return home.hand_out(home.xp.take(self.array, rows, axis=0)).reshape(
                *np.shape(key), *self.shape[1:]
            )
        return np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not self.is_result:
            raise NeedsHost
        return np.asarray(self.home.hand_out(self.array), dtype)

    def __setitem__(self, key: Any, value: Any) -> None:
        raise NeedsHost

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Array:
        if any(isinstance(each, Resident) for each in options.get("out", ())):
            raise NeedsHost
        inputs = tuple(np.asarray(each) if isinstance(each, Resident) else each for each in inputs)
        return getattr(ufunc, method)(*inputs, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        return getattr(np.asarray(self), name)
