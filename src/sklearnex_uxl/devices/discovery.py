"""Finds the library that drives a GPU. None is imported until a GPU is asked for."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys

from sklearnex_uxl.devices import sycl
from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import Driver
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.operations.contract import Declined

# Each has a module here named after it. One that the program has imported already comes first.
_LIBRARIES = ("torch", "cupy")


def _kind(library: str) -> type[Driver]:
    return importlib.import_module(f"{__package__}.{library}_driver").DRIVER


@functools.cache
def _library() -> tuple[type[Driver], int] | str:
    """The first library that sees a GPU, with how many it sees, or why none does."""
    problems = []
    for library in sorted(_LIBRARIES, key=lambda name: name not in sys.modules):
        if importlib.util.find_spec(library) is None:
            problems.append(f"{library} is not installed")
            continue
        try:
            if count := _kind(library).count():
                return _kind(library), count
            problems.append(f"{library} finds no GPU")
        except Exception as error:
            problems.append(f"{library} cannot use a GPU ({error})")
    return " and ".join(problems)


def gpu_names() -> tuple[str, ...]:
    return (
        () if isinstance(found := _library(), str) else tuple(f"cuda:{number}" for number in range(found[1]))
    )


def find(request: object) -> str | None:
    """``gpu`` counts the CUDA devices first, and then the SYCL GPUs. ``xpu`` counts only those."""
    if not isinstance(request, str) or not (match := re.fullmatch(r"(cuda|gpu|xpu)(?::(\d+))?", request)):
        return sycl.find(request)
    number, cuda = int(match[2] or 0), () if match[1] == "xpu" else gpu_names()
    if number < len(cuda):
        return cuda[number]
    if match[1] == "cuda":
        raise LookupError(_absence(number))
    others = [name for name in sycl.gpu_names() if not (cuda and name.startswith(("cuda", "hip")))]
    if number - len(cuda) < len(others):
        return others[number - len(cuda)]
    raise LookupError((f"{_absence(number)}, and " if match[1] == "gpu" else "") + sycl.absence(request))


def _absence(number: int) -> str:
    return found if isinstance(found := _library(), str) else f"there is no cuda:{number}"


def describe() -> str:
    if isinstance(found := _library(), str):
        if sycl.devices():
            return f"SYCL devices through dpnp; no CUDA device, because {found}"
        problems = f"{found}, and {sycl.absence('gpu')}"
        return f"arrays where they live; NumPy input has no GPU to go to, because {problems}"
    return "; ".join(f"{name} is {open_driver(name, None).describe()}" for name in gpu_names())


def open_driver(name: str, device: Device | None) -> Driver:
    """The device of that name, through the library of the caller's arrays if they live there."""
    if is_sycl(name):
        from sklearnex_uxl.devices.dpnp_driver import DpnpDriver

        return DpnpDriver(device) if device is not None and device.name == name else DpnpDriver.named(name)
    if device is not None and device.name == name:
        library = device.xp.__name__.rpartition(".")[2]
        return (_kind(library) if library in _LIBRARIES else Driver)(device)
    if name == "cpu":
        return Driver(Device(importlib.import_module("array_api_compat.numpy"), "cpu", name))
    if isinstance(found := _library(), str):  # in a worker that was forked from a process that uses CUDA
        raise Declined(found)
    return found[0].numbered(int(name.partition(":")[2]))
