"""Our own portable C++ kernels, for where oneDAL has none, is inexact, is slower, or is missing."""

from __future__ import annotations

from sklearnex_uxl.backends import installation
from sklearnex_uxl.backends.folder import FolderBackend
from sklearnex_uxl.backends.native import library
from sklearnex_uxl.operations.contract import Declined


class NativeBackend(FolderBackend):
    priority = 10

    def __init__(self) -> None:
        if installation.is_pure_python():
            raise Declined("this is a pure-Python install, which has no compiled kernels")
        library.kernels()

    def describe(self) -> str:
        return f"{library.width()} kernels"
