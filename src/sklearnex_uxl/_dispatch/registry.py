"""Backends: found by entry point, loaded on first use, and ranked for a task."""

from __future__ import annotations

import functools
import logging
from typing import TYPE_CHECKING, NamedTuple

from sklearnex_uxl._dispatch import loading
from sklearnex_uxl._operations.contract import Backend, Declined, Kernel, Task
from sklearnex_uxl._operations.queues import QueueName, is_sycl

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "sklearnex_uxl.backends"
STOCK = "sklearn"
HOST = "cpu"
_ALWAYS_THERE = "native"  # unless it declines to load, in a pure-Python install
_LAST_RESORT = "blas"  # what it should not run is left to stock

logger = logging.getLogger("sklearnex_uxl")


class Candidate(NamedTuple):
    backend: str
    kernel: Kernel
    device: str
    detour: str | None = None  # why it runs on the host, though a SYCL device was asked for


@functools.cache
@loading.undisturbed()
def _entry_points() -> dict[str, EntryPoint]:
    from importlib.metadata import entry_points

    return {entry.name: entry for entry in entry_points(group=GROUP) if entry.name not in (STOCK, "auto")}


def names() -> list[str]:
    return sorted(_entry_points())


@functools.cache
@loading.undisturbed()
def load(name: str) -> Backend | str:
    """The backend, or why it cannot be used."""
    try:
        backend = _entry_points()[name].load()()
        if not isinstance(backend, Backend):
            raise TypeError(f"its entry point gives a {type(backend).__name__}, not a Backend")
    except Exception as error:
        return _failure(name, error)
    return backend


def _failure(name: str, error: Exception) -> str:
    if isinstance(error, MemoryError):  # it may pass, so it must not be remembered
        raise error
    is_damage = name == _ALWAYS_THERE and not isinstance(error, Declined)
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
    return dict(sorted(_usable().items(), key=lambda item: -item[1].priority))


@functools.cache
def serving(device: str, *, named: bool = False) -> tuple[str, ...]:
    """The backends that serve a device, first choice first."""
    return tuple(name for name, backend in _ranked().items() if backend._serves(device, named=named))


def takes_residents(name: str) -> bool:
    return name in _ranked() and _ranked()[name]._takes_residents


def find(request: object) -> str:
    """The name of the device that a value of ``target_offload`` means. Raises `LookupError`."""
    if isinstance(request, QueueName):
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
    if not backend._serves(device, named=True) or dtype not in backend.dtypes:
        return f"it does not serve {dtype} on {device}"
    try:
        return backend._kernel_on(device, operation) or f"it has no kernel for {operation}"
    except Exception as error:
        return _failure(name, error)


def candidates(
    task: Task, device: str, only: str = "auto", *, insist: bool = True, pinned: bool = False
) -> list[Candidate]:
    """The kernels that can run a task, those that should coming first. Raises `Declined` if none can.

    Data on the host stays there unless the device should take it or we `insist`. If the task is `pinned`
    to the device, the host's kernels are not asked.
    """
    if only == STOCK:
        raise Declined(f"the backend setting is {STOCK!r}")
    resident = task.layout == "resident"
    found: list[Candidate] = []
    reasons: list[str] = []
    for place in (device,) if resident or pinned or device == HOST else (device, HOST):
        eager, reluctant = [], []
        detour = "; ".join(reasons) if place != device and not found and is_sycl(device) else None
        for name in serving(str(place), named=resident) if only == "auto" else (only,):
            kernel = _kernel(name, str(place), task.operation, task.dtype)
            if isinstance(kernel, str):
                reasons.append(f"{name}: {kernel}")
            elif reason := _ranked()[name]._refuses(task, place) or kernel.can_run(task):
                reasons.append(f"{name}: {reason}")
            elif only != "auto" or not (reason := kernel.should_run(task)):
                eager.append(Candidate(name, kernel, place, detour))
            elif insist or (place == HOST and name != _LAST_RESORT):
                reluctant.append(Candidate(name, kernel, place, detour))
            else:
                reasons.append(f"{name}: {reason}")
        found += eager + reluctant
    if not found:
        raise Declined("; ".join(dict.fromkeys(reasons)) or f"no backend is available on {device}")
    return found
