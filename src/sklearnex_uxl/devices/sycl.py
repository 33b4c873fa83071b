"""SYCL devices: their names and queues, what each can do, and which one a request means.

Settings need this, so it imports no library until asked about a device.
"""

from __future__ import annotations

import functools
import importlib.util
import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sklearnex_uxl.operations.contract import Task

_NAME = re.compile(r"(level_zero|opencl|cuda|hip):(cpu|gpu|accelerator):\d+")
_FILTER_WORD = r"(?:level_zero|opencl|cuda|hip|cpu|gpu|accelerator|\d+)"
_FILTER = re.compile(rf"{_FILTER_WORD}(?:[:,]{_FILTER_WORD})*")
# Stock itself does these in float32 on float32 data.
_SINGLE_PRECISION = frozenset(
    {
        *("moments", "project", "require_finite"),
        *(
            "lloyd",
            "seed_centres",
            "squared_distance_to_centre",
            "nearest_centres",
            "screen_centres",
            "column_moments",
        ),
        *("logistic_loss", "logistic_curvature", "class_probabilities", "best_classes"),
    }
)


class QueueName(str):
    """A device's name, with the user's own queue. A queue cannot leave its process, so only the name does."""

    queue: Any

    @classmethod
    def of(cls, queue: Any) -> QueueName:
        name = cls(sycl_name(queue.sycl_device))
        name.queue = queue
        return name

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


def sycl_name(device: Any) -> str:
    """A dpctl device's filter string, such as ``level_zero:gpu:0``. A sub-device has that of the whole."""
    return device.get_unpartitioned_parent_device().filter_string


def is_sycl(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def would_round(handle: Any, dtype: Any) -> bool:
    """Whether dpnp would make float32 of an array of `dtype` on this device, which it does silently."""
    import numpy as np

    return dtype == np.float64 and hasattr(handle, "sycl_device") and not handle.sycl_device.has_aspect_fp64


def require_one_queue(X: Any, arguments: Iterable[Any]) -> None:
    """dpnp's rule: arrays that meet in a call are on the same queue."""
    if (queue := getattr(X, "sycl_queue", None)) is None:
        return
    for other in arguments:
        if hasattr(type(other), "__sycl_usm_array_interface__") and other.sycl_queue != queue:
            raise ValueError(
                f"The arrays are on different SYCL queues: X is on one of {sycl_name(X.sycl_device)}, and "
                f"another argument on another, of {sycl_name(other.sycl_device)}. "
                "Move it with its to_device(X.device)."
            )


class Capabilities(NamedTuple):
    model: str
    vendor: str  # of the driver
    has_double: bool
    memory: int
    largest_allocation: int

    def __str__(self) -> str:
        return (
            f"{self.model}, {'float64' if self.has_double else 'no float64'}, {self.memory / 2**30:.1f} GiB, "
            f"largest allocation {self.largest_allocation / 2**30:.1f} GiB"
        )


class _Survey(NamedTuple):
    devices: dict[str, Capabilities]
    problem: str | None
    process: int


@functools.cache
def _survey() -> _Survey:
    if missing := [name for name in ("dpctl", "dpnp") if importlib.util.find_spec(name) is None]:
        problem = f'{missing[0]} is not installed (SYCL devices need the sycl extra: pip install ".[sycl]")'
        return _Survey({}, problem, os.getpid())
    try:
        import dpctl

        found = {
            sycl_name(device): Capabilities(
                device.name.strip(),
                device.sycl_platform.vendor,
                device.has_aspect_fp64,
                device.global_mem_size,
                device.max_mem_alloc_size,
            )
            for device in dpctl.get_devices()
        }
    except Exception as error:
        return _Survey({}, f"dpctl cannot list the SYCL devices ({error})", os.getpid())
    return _Survey({name: each for name, each in found.items() if is_sycl(name)}, None, os.getpid())


def devices() -> dict[str, Capabilities]:
    return _survey().devices


def gpu_names() -> list[str]:
    """Each GPU once. An Intel one is listed by Level Zero, which is preferred, and by OpenCL."""
    gpus = {name: each.model for name, each in devices().items() if ":gpu:" in name}
    preferred = {name: model for name, model in gpus.items() if not name.startswith("opencl")}
    return [*preferred, *(name for name, model in gpus.items() if model not in preferred.values())]


def absence(request: str) -> str:
    """Why no device answers to `request`."""
    if problem := _survey().problem:
        return problem
    reason, driver = f"dpctl finds no SYCL device for {request!r}", Path(sys.prefix, "lib", "libintelocl.so")
    if "cpu" in request and driver.exists() and not any(":cpu:" in name for name in devices()):
        return f"{reason} (the OpenCL CPU device needs OCL_ICD_FILENAMES={driver} in the environment)"
    return reason


def find(request: object) -> str | None:
    """The device of a queue or a filter string. `LookupError` says why it cannot be had."""
    is_queue = isinstance(request, getattr(sys.modules.get("dpctl"), "SyclQueue", ()))
    if not is_queue and not (isinstance(request, str) and _FILTER.fullmatch(request)):
        return None
    if _survey().problem is None:
        import dpctl

        if request in devices():  # with no word to the driver, which a forked worker cannot reach
            return str(request)
        try:
            name = QueueName.of(request) if is_queue else sycl_name(dpctl.SyclDevice(request))
        except dpctl.SyclDeviceCreationError:
            name = ""
        if name in devices():
            return name
    raise LookupError(absence(str(request)))


def refusal(task: Task, name: str) -> str | None:
    """Why no backend can run the task on the SYCL device of that name."""
    if name not in devices():
        return absence(name)
    if _survey().process != os.getpid():
        return "a SYCL driver does not survive a fork: start workers with loky or spawn"
    if devices()[name].has_double:
        return None
    if task.dtype == "float64":
        return f"{name} has no float64, and precision is never lowered"
    return None if task.operation in _SINGLE_PRECISION else f"{name} has no float64, which this method needs"
