"""An array on a device, behind the part of NumPy's interface that estimators need."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.sycl import would_round
from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.moments import column_moments
from sklearnex_uxl.operations.stand_in import NeedsHost, StandIn


class _Flags:
    """Order in memory is the backend's business, so stock's code takes its path for row-major data."""

    c_contiguous = True

    def __getattr__(self, name: str) -> Any:
        raise NeedsHost


class DeviceArray(StandIn):
    """An array that stays on its device. Slices stay there too, and chosen rows come back as NumPy.

    Any other use of the caller's data raises `NeedsHost`, and the call starts again on a host copy.
    Any other use of an operation's result copies just that result to the host.
    """

    flags = _Flags()

    def __init__(self, array: Array, device: Device, *, is_result: bool = False) -> None:
        if (dtype := device.numpy_dtype(array)) is None:
            raise NeedsHost
        self.array, self.device, self.is_result = array, device, is_result
        self.shape, self.dtype = tuple(array.shape), dtype

    def _like(self, array: Array) -> DeviceArray:
        return DeviceArray(array, self.device, is_result=self.is_result)

    def astype(self, dtype: Any, copy: bool = True) -> DeviceArray:
        if would_round(self.device.handle, dtype):
            raise NeedsHost(f"{self.device.name} has no float64, and precision is never lowered")
        return self._like(self.device.xp.astype(self.array, self.device.dtype(dtype), copy=copy))

    def var(self, *axes: Any, **options: Any) -> Any:
        """That of all the values, which stock's SVMs ask for, is found on the device."""
        if axes or options or self.ndim != 2:
            return np.asarray(self).var(*axes, **options)
        columns = column_moments(self, None)
        return self.dtype.type(columns.scatter.mean() / len(self) + (columns.mean - columns.mean[0]).var())

    def __getitem__(self, key: Any) -> Array:
        device = self.device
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
            rows = device.to_device(np.ravel(key).astype(np.int64) % len(self))
            return device.to_host(device.xp.take(self.array, rows, axis=0)).reshape(
                *np.shape(key), *self.shape[1:]
            )
        return np.asarray(self)[key]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if not self.is_result:
            raise NeedsHost
        return np.asarray(self.device.to_host(self.array), dtype)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Array:
        if any(isinstance(each, DeviceArray) for each in options.get("out", ())):
            raise NeedsHost
        inputs = tuple(np.asarray(each) if isinstance(each, DeviceArray) else each for each in inputs)
        return getattr(ufunc, method)(*inputs, **options)
