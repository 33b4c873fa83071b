"""Any device that has an array API library: the operations written once, and tuned on CuPy and PyTorch."""

from __future__ import annotations

from sklearnex_uxl._backends.array_api import sycl
from sklearnex_uxl._backends.folder import FolderBackend
from sklearnex_uxl._operations.contract import Task
from sklearnex_uxl._operations.queues import is_sycl


class ArrayAPIBackend(FolderBackend):
    priority = 0
    _takes_residents = True

    @property
    def devices(self) -> tuple[str, ...]:  # type: ignore[override]
        from sklearnex_uxl._backends.array_api import discovery

        return (*discovery.gpu_names(), *sycl.devices())

    def _serves(self, device: str, *, named: bool) -> bool:
        # On the host the other backends are faster, and so may stock be.
        return device != "cpu" or named

    def _refuses(self, task: Task, device: str) -> str | None:
        return sycl.refusal(task, device) if is_sycl(device) else None

    def _capabilities(self, device: str) -> str | None:
        return str(sycl.devices()[device]) if is_sycl(device) else None

    def _find(self, request: object) -> str | None:
        from sklearnex_uxl._backends.array_api import discovery

        return discovery.find(request)

    def describe(self) -> str:
        from sklearnex_uxl._backends.array_api import discovery

        return discovery.describe()
