"""Loads the module for SYCL devices, and the libraries of the sycl extra with it, on first use."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
import os
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from onedal_bindings._errors import OneDALUnavailable

_EXTENSION = "onedal_bindings._device"
# The wheels of the libraries that the module and libonedal_dpc name, less those that dpnp loads.
_WHEELS = ("daal-gpu", "daal", "tbb", "mkl", "onemkl-sycl-sparse", "onemkl-sycl-rng", "intel-cmplr-lib-rt")


def _load_from_wheels(module: str) -> None:
    """For when the wheels live under other prefixes than this package.

    Their libraries need each other at once, so only the module can load them. Opened through a link, it
    searches the lib folder beside that link's. Nothing becomes global: the host's oneDAL has the same names.
    """
    libraries: dict[str, Path] = {}
    for wheel in _WHEELS:
        try:
            files = metadata.files(wheel) or []
        except metadata.PackageNotFoundError:
            raise ImportError(f"the {wheel} package, of the sycl extra, is not installed") from None
        libraries |= {file.name: Path(str(file.locate())) for file in files if ".so" in file.suffixes}
    libc = ctypes.CDLL(None)
    libc.dlopen.restype, libc.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    with tempfile.TemporaryDirectory() as name:
        for folder, links in (("lib", libraries), ("package", {"module.so": Path(module)})):
            Path(name, folder).mkdir()
            for link, target in links.items():
                Path(name, folder, link).symlink_to(target.resolve())
        # ctypes itself would bind every symbol at once, and oneMKL leaves some unbound.
        if not libc.dlopen(os.fsencode(f"{name}/package/module.so"), os.RTLD_LAZY | os.RTLD_LOCAL):
            raise ImportError(os.fsdecode(libc.dlerror()))


@functools.cache
def failure() -> str | None:
    """Why the module cannot be used."""
    if (spec := importlib.util.find_spec(_EXTENSION)) is None:
        return "this package was built without oneDAL's SYCL module"
    try:
        # oneMKL keeps the integer width and the threads of whoever loads it first, and dpnp needs its own.
        importlib.import_module("dpnp")
        try:
            importlib.import_module(_EXTENSION)
        except ImportError:
            _load_from_wheels(str(spec.origin))
            importlib.import_module(_EXTENSION)
    except (ImportError, OSError) as error:
        return f"oneDAL's SYCL libraries cannot be loaded: {error}"
    return None


def extension() -> Any:
    if reason := failure():
        raise OneDALUnavailable(reason)
    return importlib.import_module(_EXTENSION)
