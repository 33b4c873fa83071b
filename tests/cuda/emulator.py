"""A stand-in for a GPU: the kernels' own sources, compiled for the CPU, on array-api-strict's arrays."""

import contextlib
import ctypes
import functools
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import array_api_strict as xp
import numpy as np

from sklearnex_uxl.backends.cuda import card, compiler
from sklearnex_uxl.devices import discovery
from sklearnex_uxl.devices.device import Device
from sklearnex_uxl.devices.driver import GPUDriver
from sklearnex_uxl.dispatch import registry
from tests.subprocesses import ROOT

NAME, HANDLE = "cuda:0", xp.Device("device1")
_HEADER, _BUILT = Path(__file__).with_name("emulation.hpp"), ROOT / "build" / "cuda-emulation"
_FLAGS = "-std=c++17 -O1 -shared -fPIC -pthread -w -ffp-contract=off -fno-strict-aliasing -fvisibility=hidden"
_ENTRY = """
extern "C" __attribute__((visibility("default")))
void launch_{0}(void** given, int blocks, int threads, int cooperative) {{
  emulation::launch({0}, given, blocks, threads, cooperative);
}}"""


def kernels_in(source):
    text = (compiler.SOURCES / f"{source}.cu").read_text()
    return re.findall(r"KERNEL\s+(?:__launch_bounds__\(.*?\)\s+)?(\w+)\(", text)


@functools.cache
def _library(source, macros):
    text = f'#include "{source}.cu"' + "".join(map(_ENTRY.format, kernels_in(source)))
    options = [*_FLAGS.split(), "-U_FORTIFY_SOURCE", *(f"-D{key}={to}" for key, to in macros)]
    read = _HEADER, compiler.SOURCES / f"{source}.cu", *sorted(compiler.SOURCES.glob("*.cuh"))
    digest = hashlib.sha256(repr((text, options, [path.read_bytes() for path in read])).encode()).hexdigest()
    if not (path := _BUILT / f"{source}-{digest[:16]}.so").exists():
        _BUILT.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=_BUILT) as folder:
            command = ["c++", *options, "-include", _HEADER, "-I", compiler.SOURCES, "-x", "c++", "-"]
            subprocess.run([*command, "-o", Path(folder, "new")], input=text.encode(), check=True)
            Path(folder, "new").replace(path)
    return ctypes.CDLL(str(path))


class Card:
    multiprocessors, double_slowdown = 2, 2
    current = contextlib.nullcontext

    def function(self, source, macros, name):
        return getattr(_library(source, macros), f"launch_{name}")

    def resident_blocks(self, function, threads):
        return self.multiprocessors

    def launch(self, function, blocks, threads, parameters, stream, *, cooperative):
        assert not cooperative or blocks <= self.multiprocessors
        function(parameters, blocks, threads, cooperative)


class Driver(GPUDriver):
    @classmethod
    def numbered(cls, number):
        return cls(Device(xp, HANDLE, NAME))

    def address(self, array):
        assert array.device == HANDLE
        return array._array.ctypes.data

    def strides(self, array):
        return tuple(stride // array._array.itemsize for stride in array._array.strides)

    def stream(self):
        return 0

    def put(self, array, dtype=None):
        return super().put(np.array(array), dtype)

    def _is_staged(self, array):
        return False


def _poisoned(shape, *, dtype, device):
    """What no kernel has written must not be taken for zeros."""
    array = xp.zeros(shape, dtype=dtype, device=device)
    array._array.reshape(-1).view(np.uint8)[...] = 0xFF
    return array


def _forget():
    for cached in (registry.load, registry._find, registry._kernel, registry.serving):
        cached.cache_clear()


@contextlib.contextmanager
def plugged_in():
    """Makes ``cuda:0`` this device, which the arrays on array-api-strict's second device are on."""
    of = Device.of
    replacements = [
        (discovery, "_library", lambda: (Driver, 1)),
        (discovery, "open_driver", lambda name, device: Driver.numbered(0)),
        (Device, "of", lambda array: Device(xp, HANDLE, NAME) if array.device == HANDLE else of(array)),
        (card, "library", lambda: None),
        (card, "named", lambda name: Card()),
        (compiler, "version", lambda: (0, 0)),
        (xp, "empty", _poisoned),
    ]
    with contextlib.ExitStack() as stack:
        stack.callback(_forget)
        for replacement in replacements:
            stack.enter_context(mock.patch.object(*replacement))
        _forget()
        yield
