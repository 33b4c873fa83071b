"""Any device that has an array API library: the operations written once, and tuned on CuPy and PyTorch."""

from __future__ import annotations

from sklearnex_uxl.backends import generic, offloading
from sklearnex_uxl.backends.folder import FolderBackend, kernel_in
from sklearnex_uxl.backends.tuning import Table
from sklearnex_uxl.devices import sycl
from sklearnex_uxl.devices.sycl import is_sycl
from sklearnex_uxl.operations.contract import Kernel, Task

_TABLE = Table(__file__, offloading.MEASURES)


class ArrayAPIBackend(FolderBackend):
    priority = 0
    _takes_device_arrays = True

    @property
    def devices(self) -> tuple[str, ...]:  # type: ignore[override]
        from sklearnex_uxl.devices import discovery

        return (*discovery.gpu_names(), *sycl.devices())

    def kernel(self, operation: str) -> Kernel | None:
        return kernel_in(generic.__name__, operation)

    def _tuning(self, device: str) -> Table:
        return _TABLE

    def _supports(self, device: str, *, named: bool) -> bool:
        # On the host the other backends are faster, and so may stock be.
        return device != "cpu" or named

    def _refuses(self, task: Task, device: str) -> str | None:
        return sycl.refusal(task, device) if is_sycl(device) else None

    def _capabilities(self, device: str) -> str | None:
        return str(sycl.devices()[device]) if is_sycl(device) else None

    def _find(self, request: object) -> str | None:
        from sklearnex_uxl.devices import discovery

        return discovery.find(request)

    def describe(self) -> str:
        from sklearnex_uxl.devices import discovery

        return discovery.describe()
