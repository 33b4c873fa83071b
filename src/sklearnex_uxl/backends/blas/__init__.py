"""The host, through NumPy and its BLAS, for an installation that has no compiled kernels."""

from __future__ import annotations

from sklearnex_uxl.backends import installation
from sklearnex_uxl.backends.folder import FolderBackend
from sklearnex_uxl.backends.tuning import Table
from sklearnex_uxl.operations.contract import Kernel

_TABLE = Table(__file__)


class BLASBackend(FolderBackend):
    priority = 5

    def kernel(self, operation: str) -> Kernel | None:
        from sklearnex_uxl.backends.blas import borrowed

        return super().kernel(operation) or borrowed.kernel(operation)

    def _tuning(self, device: str) -> Table:
        return _TABLE

    def _supports(self, device: str, *, named: bool) -> bool:
        return device in self.devices and (named or installation.is_pure_python())

    def describe(self) -> str:
        return "NumPy's kernels" + (
            "" if installation.is_pure_python() else ", used only when asked for by name"
        )
