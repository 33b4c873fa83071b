"""The generic kernels, run on NumPy in blocks that suit a CPU."""

from __future__ import annotations

import inspect
from typing import Any

from array_api_compat import numpy as xp

from sklearnex_uxl.backends import generic
from sklearnex_uxl.backends.blas.blocks import quietly
from sklearnex_uxl.backends.folder import kernel_in
from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import Driver
from sklearnex_uxl.devices.workspace import Workspace
from sklearnex_uxl.operations.contract import Kernel

_ROOM = 64 << 20
# Seeding reads X once for each centre, and so holds all of it.
_ROOMS = {"seed_centres": 1 << 62}


def kernel(operation: str) -> Kernel | None:
    if (shared := kernel_in(generic.__name__, operation)) is None:
        return None
    # Beneath `on_device`, which would choose the call's own device.
    body = inspect.unwrap(shared.run)

    def run(*args: Any, **kwargs: Any) -> Any:
        space = Workspace(Driver(Device(xp, "cpu", "cpu")))
        space.room = _ROOMS.get(operation, _ROOM)
        return body(space, *args, **kwargs)

    return Kernel(quietly(run), shared.can_run)
