"""The array API backend's kernels, run on NumPy in blocks that suit a CPU."""

from __future__ import annotations

import inspect
from typing import Any

from array_api_compat import numpy as xp

from sklearnex_uxl._backends.array_api import ArrayAPIBackend
from sklearnex_uxl._backends.array_api.device import Device
from sklearnex_uxl._backends.array_api.workspace import Workspace
from sklearnex_uxl._backends.blas import thresholds
from sklearnex_uxl._backends.blas.blocks import quietly
from sklearnex_uxl._operations.contract import Kernel
from sklearnex_uxl._operations.resident import Home

_ROOM = 64 << 20
# Seeding reads X once for each centre, and so holds all of it.
_ROOMS = {"seed_centres": 1 << 62}
# Set by `python -m benchmarks.sweep --backends blas -k SV`, in a pure-Python install.
_SHOULD_RUN = {"kernel_expansion": thresholds.beyond(rows=200)}


def kernel(operation: str) -> Kernel | None:
    if (lent := ArrayAPIBackend().kernel(operation)) is None:
        return None
    # Beneath `on_device`, which would choose the call's own device.
    body = inspect.unwrap(lent.run)

    def run(*args: Any, **kwargs: Any) -> Any:
        space = Workspace(Device(Home(xp, "cpu", "cpu")))
        space.room = _ROOMS.get(operation, _ROOM)
        return body(space, *args, **kwargs)

    return Kernel(quietly(run), lent.can_run, _SHOULD_RUN.get(operation, thresholds.never))
