"""oneDAL on the CPU and on SYCL devices: the first choice, wherever its kernel is right and no slower."""

from __future__ import annotations

from sklearnex_uxl.backends.folder import FolderBackend, kernel_in
from sklearnex_uxl.backends.onedal import sycl
from sklearnex_uxl.backends.tuning import Table
from sklearnex_uxl.devices import sycl as sycl_devices
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.operations.contract import Declined, Kernel, Task

_ON_CPU, _ON_SYCL = Table(__file__), Table(sycl.__file__)


class OneDALBackend(FolderBackend):
    priority = 20

    def _start(self) -> None:
        import onedal_bindings

        version = ".".join(map(str, onedal_bindings.version()))
        self._library = f"oneDAL {version}, {onedal_bindings.instruction_set()} kernels"

    def describe(self) -> str:
        obstacles = [
            f"; not on {name}: {why}" for name in sycl_devices.devices() if (why := sycl.obstacle(name))
        ]
        return self._library + "".join(obstacles)

    def _tuning(self, device: str) -> Table:
        return _ON_CPU if device == "cpu" else _ON_SYCL

    def _supports(self, device: str, *, named: bool) -> bool:
        # Once named, it is asked, and so gets to say why it cannot.
        return device == "cpu" or (is_sycl(device) and (named or not sycl.obstacle(device)))

    def _kernel_on(self, device: str, operation: str) -> Kernel | None:
        if device == "cpu":
            return self.kernel(operation)
        if why := sycl.obstacle(device):
            raise Declined(why)
        return kernel_in(sycl.__name__, operation)

    def _refuses(self, task: Task, device: str) -> str | None:
        return super()._refuses(task, device) if device == "cpu" else sycl_devices.refusal(task, device)
