"""The names of SYCL devices, and the rules for their queues. Settings need this, so it imports no library."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

_NAME = re.compile(r"(level_zero|opencl|cuda|hip):(cpu|gpu|accelerator):\d+")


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
