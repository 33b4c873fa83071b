"""The layout that our own backends share."""

from __future__ import annotations

import importlib
import importlib.util

from sklearnex_uxl.operations.contract import DECLARATIONS, Backend, Kernel


def kernel_in(package: str, operation: str) -> Kernel | None:
    module = f"{package}.{DECLARATIONS[operation].module}"
    if importlib.util.find_spec(module) is None:
        return None
    return importlib.import_module(module).KERNELS.get(operation)


class FolderBackend(Backend):
    """Finds the kernels for ``operations/<name>.py`` in ``KERNELS``, in its own package's ``<name>.py``."""

    def kernel(self, operation: str) -> Kernel | None:
        return kernel_in(type(self).__module__, operation)
