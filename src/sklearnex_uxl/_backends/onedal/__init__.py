"""oneDAL on the CPU: the first choice, wherever its kernel is right and no slower."""

from __future__ import annotations

import onedal_bindings
from sklearnex_uxl._backends.folder import FolderBackend


class OneDALBackend(FolderBackend):
    priority = 20

    def __init__(self) -> None:
        self._version = ".".join(map(str, onedal_bindings.version()))

    def describe(self) -> str:
        return f"oneDAL {self._version}, {onedal_bindings.instruction_set()} kernels"
