"""Backends: found by entry point, loaded on first use, and ranked for a device."""

from __future__ import annotations

import functools
import logging
from typing import TYPE_CHECKING

from sklearnex_uxl.devices.names import FoundName
from sklearnex_uxl.devices.sycl import QueueName
from sklearnex_uxl.dispatch import loading
from sklearnex_uxl.operations.contract import DECLARATIONS, Backend, Declined, Kernel, Task

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from sklearnex_uxl.backends.tuning import Table

GROUP = "sklearnex_uxl.backends"
STOCK = "sklearn"
HOST = "cpu"
NATIVE = "native"  # always there, unless it declines to load, in a pure-Python install

logger = logging.getLogger("sklearnex_uxl")


@functools.cache
@loading.undisturbed()
def _entry_points() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in (STOCK, "auto")}


def names() -> list[str]:
    return sorted(_entry_points())


@functools.cache
@loading.undisturbed()
def _constructed(name: str) -> Backend | str:
    try:
        backend = _entry_points()[name].load()()
        if not isinstance(backend, Backend):
            raise TypeError(f"its entry point gives a {type(backend).__name__}, not a Backend")
    except Exception as error:
        return _failure(name, error)
    return backend


@functools.cache
@loading.undisturbed()
def load(name: str) -> Backend | str:
    """The backend, ready to run, or why it cannot be used."""
    try:
        if isinstance(backend := _constructed(name), Backend):
            backend._start()
    except Exception as error:
        return _failure(name, error)
    return backend


def _failure(name: str, error: Exception) -> str:
    if isinstance(error, MemoryError):  # it may pass, so it must not be remembered
        raise error
    is_damage = name == NATIVE and not isinstance(error, Declined)
    reason = loading.damaged(error) if is_damage else str(error) or type(error).__name__
    logger.info("the %s backend is unavailable: %s", name, reason)
    return reason


def _usable() -> dict[str, Backend]:
    return {name: backend for name in names() if isinstance(backend := load(name), Backend)}


def devices() -> list[str]:
    return sorted({HOST, *(device for backend in _usable().values() for device in backend.devices)})


def capabilities(device: str) -> str | None:
    return next(filter(None, (backend._capabilities(device) for backend in _usable().values())), None)


@functools.cache
def _ranked() -> dict[str, Backend]:
    """They have not been started, so one may yet prove unusable."""
    found = {name: backend for name in names() if isinstance(backend := _constructed(name), Backend)}
    return dict(sorted(found.items(), key=lambda item: -item[1].priority))


@functools.cache
def serving(device: str, *, named: bool = False) -> tuple[str, ...]:
    """The backends that serve a device, first choice first."""
    return tuple(name for name, backend in _ranked().items() if backend._supports(device, named=named))


@functools.cache
def tuning(name: str, device: str) -> Table | None:
    return _ranked()[name]._tuning(device) if name in _ranked() else None


def takes_device_arrays(name: str) -> bool:
    return name in _ranked() and _ranked()[name]._takes_device_arrays


def find(request: object) -> str:
    """The name of the device that a value of ``target_offload`` means. Raises `LookupError`."""
    if isinstance(request, QueueName | FoundName):
        return request
    # A remembered queue would never be freed.
    return _find(request) if isinstance(request, str) else _find.__wrapped__(request)


@functools.cache
def _find(request: object) -> str:
    problems = []
    for backend in () if request == HOST else _ranked().values():
        try:
            if name := backend._find(request):
                return name
        except LookupError as error:
            problems.append(str(error))
    if request != HOST:
        raise LookupError("; ".join(problems) or "there is no such device")
    return HOST


@functools.cache
@loading.undisturbed()
def _kernel(name: str, device: str, operation: str, dtype: str) -> Kernel | str:
    backend = load(name)
    if isinstance(backend, str):
        return backend
    takes_dtype = dtype in backend.dtypes or DECLARATIONS[operation].any_dtype
    if not (takes_dtype and backend._supports(device, named=True)):
        return f"it does not serve {dtype} on {device}"
    try:
        return backend._kernel_on(device, operation) or f"it has no kernel for {operation}"
    except Exception as error:
        return _failure(name, error)


def kernel_for(name: str, device: str, task: Task) -> Kernel | str:
    """A backend's kernel, or why it cannot give the right answer."""
    if isinstance(kernel := _kernel(name, str(device), task.operation, task.dtype), str):
        return kernel
    return _ranked()[name]._refuses(task, device) or kernel.can_run(task) or kernel


def native_kernel(operation: str) -> Kernel:
    """Raises `Declined`."""
    if isinstance(kernel := _kernel(NATIVE, HOST, operation, "float64"), str):
        raise Declined(f"{NATIVE}: {kernel}")
    return kernel
