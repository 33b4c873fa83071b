"""oneDAL on the CPU and on SYCL devices: the first choice, wherever its kernel is right and no slower."""

from __future__ import annotations

import onedal_bindings
from sklearnex_uxl._backends.array_api import sycl as sycl_devices
from sklearnex_uxl._backends.folder import FolderBackend, kernel_in
from sklearnex_uxl._backends.onedal import sycl
from sklearnex_uxl._operations.contract import Kernel, Task
from sklearnex_uxl._operations.queues import is_sycl


class OneDALBackend(FolderBackend):
    priority = 20

    def __init__(self) -> None:
        self._version = ".".join(map(str, onedal_bindings.version()))

    def describe(self) -> str:
        obstacles = [
            f"; not on {name}: {why}" for name in sycl_devices.devices() if (why := sycl.obstacle(name))
        ]
        return f"oneDAL {self._version}, {onedal_bindings.instruction_set()} kernels{''.join(obstacles)}"

    def _serves(self, device: str, *, named: bool) -> bool:
        # Once named, it is asked, and so gets to say why it cannot.
        return device == "cpu" or (is_sycl(device) and (named or not sycl.obstacle(device)))

    def _kernel_on(self, device: str, operation: str) -> Kernel | None:
        if device == "cpu":
            return self.kernel(operation)
        if why := sycl.obstacle(device):
            raise onedal_bindings.OneDALUnavailable(why)
        return kernel_in(sycl.__name__, operation)

    def _refuses(self, task: Task, device: str) -> str | None:
        return super()._refuses(task, device) if device == "cpu" else sycl_devices.refusal(task, device)
