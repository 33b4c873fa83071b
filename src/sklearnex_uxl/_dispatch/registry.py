"""Backends: found by entry point, loaded on first use, and ranked for a task."""

from __future__ import annotations

import functools
import logging
from typing import TYPE_CHECKING, NamedTuple

from sklearnex_uxl._dispatch import loading
from sklearnex_uxl._operations.contract import Backend, Declined, Kernel, Task

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "sklearnex_uxl.backends"
STOCK = "sklearn"
HOST = "cpu"
_ALWAYS_THERE = "native"

logger = logging.getLogger("sklearnex_uxl")


class Candidate(NamedTuple):
    backend: str
    kernel: Kernel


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
    reason = loading.damaged(error) if name == _ALWAYS_THERE else str(error) or type(error).__name__
    logger.info("the %s backend is unavailable: %s", name, reason)
    return reason


def _usable() -> dict[str, Backend]:
    return {name: backend for name in names() if isinstance(backend := load(name), Backend)}


def devices() -> list[str]:
    return sorted({HOST, *(device for backend in _usable().values() for device in backend.devices)})


@functools.cache
def serving(device: str) -> tuple[str, ...]:
    """The backends that serve a device, first choice first."""
    usable = _usable()
    served = [name for name, backend in usable.items() if device in backend.devices]
    return tuple(sorted(served, key=lambda name: -usable[name].priority))


@functools.cache
@loading.undisturbed()
def _kernel(name: str, device: str, operation: str, dtype: str) -> Kernel | str:
    backend = load(name)
    if isinstance(backend, str):
        return backend
    if device not in backend.devices or dtype not in backend.dtypes:
        return f"it does not serve {dtype} on {device}"
    try:
        return backend.kernel(operation) or f"it has no kernel for {operation}"
    except Exception as error:
        return _failure(name, error)


def candidates(task: Task, device: str, only: str = "auto") -> list[Candidate]:
    """The kernels that can run a task, those that should coming first. Raises `Declined` if none can."""
    if only == STOCK:
        raise Declined(f"the backend setting is {STOCK!r}")
    eager, reluctant, reasons = [], [], []
    for name in serving(device) if only == "auto" else (only,):
        kernel = _kernel(name, device, task.operation, task.dtype)
        if isinstance(kernel, str):
            reasons.append(f"{name}: {kernel}")
        elif reason := kernel.can_run(task):
            reasons.append(f"{name}: {reason}")
        elif only == "auto" and kernel.should_run(task):
            reluctant.append(Candidate(name, kernel))
        else:
            eager.append(Candidate(name, kernel))
    if not eager and not reluctant:
        raise Declined("; ".join(reasons) or f"no backend is available on {device}")
    return eager + reluctant
