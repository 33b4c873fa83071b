"""The host, through NumPy and its BLAS, for an installation that has no compiled kernels.

Here a `should_run` says where stock is as fast, and the call is then left to stock.
"""

from __future__ import annotations

from sklearnex_uxl._backends.folder import FolderBackend
from sklearnex_uxl._backends.native import library
from sklearnex_uxl._operations.contract import Kernel


class BLASBackend(FolderBackend):
    priority = 5

    def kernel(self, operation: str) -> Kernel | None:
        from sklearnex_uxl._backends.blas import borrowed

        return super().kernel(operation) or borrowed.kernel(operation)

    def _serves(self, device: str, *, named: bool) -> bool:
        return device in self.devices and (named or library.is_left_out())

    def describe(self) -> str:
        return "NumPy's kernels" + ("" if library.is_left_out() else ", used only when asked for by name")
