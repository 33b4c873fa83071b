"""Our own kernels for NVIDIA GPUs, for the work that array code cannot do well.

The sources in ``kernels`` are compiled at first use. Memory and streams are those of CuPy or PyTorch.
"""

from __future__ import annotations

from sklearnex_uxl.backends.cuda.tuning import table_for
from sklearnex_uxl.backends.folder import FolderBackend
from sklearnex_uxl.backends.tuning import Table
from sklearnex_uxl.devices.names import is_cuda


class CUDABackend(FolderBackend):
    priority = 5
    devices = ()  # the array API backend finds them
    _takes_device_arrays = True

    def _start(self) -> None:
        from sklearnex_uxl.backends.cuda import card, compiler

        card.library()
        self._compiler = compiler.version()

    def describe(self) -> str:
        return "kernels compiled by NVRTC {}.{}".format(*self._compiler)

    def _tuning(self, device: str) -> Table:
        return table_for(device)

    def _supports(self, device: str, *, named: bool) -> bool:
        return is_cuda(device)
