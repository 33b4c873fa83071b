"""One NVIDIA GPU, through CUDA's driver: what it is, loading kernels onto it, and launching them."""

from __future__ import annotations

import ctypes
import functools
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sklearnex_uxl.backends.cuda import compiler
from sklearnex_uxl.operations.contract import Declined

_OUT_OF_MEMORY, _TOO_MANY_BLOCKS = 2, 720
_MULTIPROCESSORS, _MAJOR, _MINOR, _DOUBLE_SLOWDOWN, _COOPERATES = 16, 75, 76, 87, 95
_OLDEST_ARCHITECTURE = 70


@functools.cache
def library() -> Any:
    try:
        return ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        raise Declined("NVIDIA's driver is not installed") from None


def _call(name: str, *arguments: Any) -> None:
    if not (status := getattr(library(), name)(*arguments)):
        return
    library().cuGetErrorString(status, ctypes.byref(text := ctypes.c_char_p()))
    kinds: dict[int, type[Exception]] = {_OUT_OF_MEMORY: MemoryError, _TOO_MANY_BLOCKS: Declined}
    raise kinds.get(status, RuntimeError)(f"CUDA's {name} failed: {(text.value or b'').decode()}")


def _handle(name: str, *arguments: Any) -> ctypes.c_void_p:
    _call(name, ctypes.byref(found := ctypes.c_void_p()), *arguments)
    return found


def _number(name: str, *arguments: Any) -> int:
    _call(name, ctypes.byref(found := ctypes.c_int()), *arguments)
    return found.value


class Card:
    def __init__(self, number: int) -> None:
        try:
            _call("cuInit", 0)
            self._device = _number("cuDeviceGet", number)
        except RuntimeError as error:
            raise Declined(str(error)) from None
        self.multiprocessors = self._attribute(_MULTIPROCESSORS)
        # How many times slower float64 is than float32: 2 on cards for data centres, and 32 or 64 on others.
        self.double_slowdown = self._attribute(_DOUBLE_SLOWDOWN)
        self._architecture = 10 * self._attribute(_MAJOR) + self._attribute(_MINOR)
        if self._architecture < _OLDEST_ARCHITECTURE or not self._attribute(_COOPERATES):
            raise Declined("the kernels need compute capability 7.0 and cooperative launches")
        self._context: ctypes.c_void_p | None = None
        self._modules: dict[tuple[str, compiler.Macros], ctypes.c_void_p] = {}

    def _attribute(self, number: int) -> int:
        return _number("cuDeviceGetAttribute", number, self._device)

    @contextmanager
    def current(self) -> Iterator[None]:
        """The primary context is the one that CuPy and PyTorch allocate in. The methods below need it."""
        self._context = self._context or _handle("cuDevicePrimaryCtxRetain", self._device)
        _call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            _handle("cuCtxPopCurrent_v2")

    def function(self, source: str, macros: compiler.Macros, name: str) -> Any:
        if (module := self._modules.get((source, macros))) is None:
            code = compiler.machine_code(source, macros, self._architecture)
            try:
                module = self._modules[source, macros] = _handle("cuModuleLoadData", code)
            except RuntimeError as error:  # such as a driver that is older than NVRTC
                raise Declined(str(error)) from None
        return _handle("cuModuleGetFunction", module, name.encode())

    def resident_blocks(self, function: Any, threads: int) -> int:
        """How many blocks run at once, and so may wait for each other."""
        query = "cuOccupancyMaxActiveBlocksPerMultiprocessor"
        return self.multiprocessors * _number(query, function, threads, ctypes.c_size_t(0))

    def launch(
        self, function: Any, blocks: int, threads: int, parameters: Any, stream: int, *, cooperative: bool
    ) -> None:
        """`parameters` is a C array with the address of each."""
        launch = function, blocks, 1, 1, threads, 1, 1, 0, ctypes.c_void_p(stream), parameters
        if cooperative:
            _call("cuLaunchCooperativeKernel", *launch)
        else:
            _call("cuLaunchKernel", *launch, None)


@functools.cache
def named(device: str) -> Card:
    return Card(int(device.partition(":")[2]))
