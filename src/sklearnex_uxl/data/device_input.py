"""The adapter for another library's arrays: a call runs where they live if it can, and else on host copies.

Estimators never see those arrays. They get NumPy arrays, or X as a `DeviceArray`, and a model whose
attributes are NumPy. What they return is then carried back to X's device.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import get_tags

from sklearnex_uxl.data.host_input import Attempt, Call, HostInput, replaced
from sklearnex_uxl.devices import sycl
from sklearnex_uxl.devices.array import DeviceArray
from sklearnex_uxl.devices.device import Device, is_device_input
from sklearnex_uxl.operations.stand_in import NeedsHost
from sklearnex_uxl.stock import namespaces
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.thread_variable import ThreadVariable

# The device of the X that the running call was given. It holds for the attempt on a host copy too.
INPUT_DEVICE: ThreadVariable[Device | None] = ThreadVariable(None)


def _to_host(value: Any) -> Any:
    if isinstance(value, DeviceArray):
        return value.device.to_host(value.array)
    return Device.of(value).to_host(value) if is_device_input(value) else value


def _to_device(value: Any, device: Device) -> Any:
    if isinstance(value, DeviceArray):
        return device.for_caller(value.array)
    if type(value) in (tuple, list):
        return type(value)(_to_device(each, device) for each in value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and hasattr(device.xp, value.dtype.name):
        is_rounded = sycl.would_round(device.handle, value.dtype)
        return value if is_rounded else device.for_caller(device.to_device(value))
    return value


def _fitted(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if name.endswith("_") and name[0] != "_"}


def _holds_floats(value: Any) -> bool:
    return is_device_input(value) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


class DeviceInput(HostInput):
    is_stand_in = True

    def __init__(self, X: Any, estimator: Any) -> None:
        self._X, self._estimator, self._device = X, estimator, Device.of(X)
        self._is_dispatching = sklearn.get_config()["array_api_dispatch"]
        self._is_in_host_memory = self._device.name == "cpu"

    @contextlib.contextmanager
    def _as_input(self) -> Iterator[None]:
        token = INPUT_DEVICE.set(self._device)
        try:
            yield
        finally:
            INPUT_DEVICE.reset(token)

    def _may_stay(self, call: Call) -> bool:
        if self._is_in_host_memory:
            return call.target is None and call.backend_takes_device_arrays()
        return call.target in (None, self._device.name)

    def _require_one_device(self, call: Call) -> None:
        sycl.require_one_queue(self._X, (*call.args, *call.kwargs.values()))
        if self._is_dispatching and self._estimator is not None and not call.override.mutates:
            arrays = (name for name, value in _fitted(vars(self._estimator)).items() if _holds_floats(value))
            if name := next(arrays, None):
                namespaces.require_same(self._X, self._estimator, name, call.override.method)

    @uncounted
    def run(self, call: Call, attempt: Attempt) -> Any:
        if not call.is_explaining:
            self._require_one_device(call)
        if not self._may_stay(call):
            raise NeedsHost("target_offload names another device")
        return self._call_on_device(call, attempt, DeviceArray(self._device.view(self._X), self._device))

    @uncounted
    def _call_on_device(self, call: Call, attempt: Attempt, X: Any) -> Any:
        """The attempt is on a copy of the estimator, so that the caller's never holds a stand-in."""
        given, model = self._estimator, copy.copy(self._estimator)
        if given is not None:
            vars(model).update({name: _to_host(value) for name, value in vars(given).items()})
        arguments = replaced(call, lambda at: model if at is given else X if at is self._X else _to_host(at))
        with self._as_input(), namespaces.dispatch_suspended():
            result = attempt(*arguments)
        if call.override.mutates and not call.is_explaining:
            self._adopt(model)
        if result is model:
            return given
        # Without array_api_dispatch, stock answers a tensor in host memory with NumPy.
        if self._is_in_host_memory and not self._is_dispatching:
            return _to_host(result)
        return _to_device(result, self._device)

    def _adopt(self, model: Any) -> None:
        kept = vars(self._estimator)
        found = {name: _to_host(value) for name, value in vars(model).items()}
        found.update({name: kept[name] for name in self._estimator.get_params(deep=False) if name in kept})
        if self._is_dispatching:
            found.update(namespaces.scalars_as_arrays(self._estimator, found))
            found.update({name: _to_device(value, self._device) for name, value in _fitted(found).items()})
        kept.clear()
        kept.update(found)

    def _stock_stays(self, call: Call) -> bool:
        """Whether stock computes where X lives, which then beats copying X to the host."""
        if self._is_dispatching and namespaces.keeps_its_namespace(self._estimator):
            return True
        if not self._is_dispatching or self._is_in_host_memory or call.target is not None:
            return False
        prefers_kernels = call.settings.allow_fallback_to_host and call.settings.policy == "always"
        return not prefers_kernels and (
            self._estimator is None or get_tags(self._estimator).array_api_support
        )

    @uncounted
    def fallback(self, call: Call, retry: Attempt) -> Any:
        if self._stock_stays(call):
            with self._as_input():
                return retry(call.args, call.kwargs)
        name, why = self._device.name, str(call.refusal)
        if not self._is_in_host_memory and not call.settings.allow_fallback_to_host:
            call.is_superseded = True
            raise RuntimeError(
                f"allow_fallback_to_host is off, and {call.override.method} would copy X from {name}: {why}"
            )
        self._device.fallback_reason = why if sycl.is_sycl(name) else None
        return self._call_on_device(call, retry, self._device.to_host(self._X))

    def foresee_fallback(self, call: Call) -> tuple[Any, str | None]:
        if call.refusal is None or self._stock_stays(call):
            return None, None
        note = str(call.refusal) if sycl.is_sycl(self._device.name) else None
        # A check reads only the shape and dtype, so this array takes no memory.
        dtype = self._device.numpy_dtype(self._device.view(self._X))
        shaped = np.broadcast_to(np.zeros((), dtype), self._X.shape)
        return lambda value: shaped if value is self._X else value, note
