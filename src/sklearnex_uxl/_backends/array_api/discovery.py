"""Finds the library that drives a GPU. None is imported until a GPU is asked for."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import re
import sys

from sklearnex_uxl._backends.array_api import sycl
from sklearnex_uxl._backends.array_api.device import Device
from sklearnex_uxl._operations.queues import is_sycl
from sklearnex_uxl._operations.resident import Home

# Each has a module here named after it. One that the program has imported already comes first.
_LIBRARIES = ("torch", "cupy")


def _kind(library: str) -> type[Device]:
    return importlib.import_module(f"{__package__}.{library}_device").DEVICE


@functools.cache
def _driver() -> tuple[type[Device], int] | str:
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
        () if isinstance(driver := _driver(), str) else tuple(f"cuda:{number}" for number in range(driver[1]))
    )


def find(request: object) -> str | None:
    """``gpu`` counts the CUDA devices first, and then the SYCL GPUs."""
    if not isinstance(request, str) or not (match := re.fullmatch(r"(cuda|gpu)(?::(\d+))?", request)):
        return sycl.find(request)
    number, cuda = int(match[2] or 0), gpu_names()
    if number < len(cuda):
        return cuda[number]
    problem = driver if isinstance(driver := _driver(), str) else f"there is no cuda:{number}"
    if match[1] == "cuda":
        raise LookupError(problem)
    others = [name for name in sycl.gpu_names() if not (cuda and name.startswith(("cuda", "hip")))]
    if number - len(cuda) < len(others):
        return others[number - len(cuda)]
    raise LookupError(f"{problem}, and {sycl.absence(request)}")


def describe() -> str:
    if isinstance(driver := _driver(), str):
        if sycl.devices():
            return f"SYCL devices through dpnp; no CUDA device, because {driver}"
        problems = f"{driver}, and {sycl.absence('gpu')}"
        return f"arrays where they live; NumPy input has no GPU to go to, because {problems}"
    return "; ".join(f"{name} is {open_device(name, None).describe()}" for name in gpu_names())


def open_device(name: str, home: Home | None) -> Device:
    """The device of that name, through the library of the caller's arrays if they live there."""
    if is_sycl(name):
        from sklearnex_uxl._backends.array_api.dpnp_device import DpnpDevice

        return DpnpDevice(home) if home is not None and home.name == name else DpnpDevice.named(name)
    if home is not None and home.name == name:
        library = home.xp.__name__.rpartition(".")[2]
        return (_kind(library) if library in _LIBRARIES else Device)(home)
    if name == "cpu":
        return Device(Home(importlib.import_module("array_api_compat.numpy"), "cpu", name))
    driver = _driver()
    assert not isinstance(driver, str), "the name was checked when it was set"
    return driver[0].numbered(int(name.partition(":")[2]))
