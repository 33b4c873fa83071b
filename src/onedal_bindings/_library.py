"""Loads the extension module, and oneDAL with it, on first use."""

from __future__ import annotations

import ctypes
import functools
import importlib
import importlib.util
import operator
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from onedal_bindings._errors import OneDALUnavailable

if TYPE_CHECKING:
    from onedal_bindings import _host

_EXTENSION = "onedal_bindings._host"
_AT_HWCAP, _HWCAP_SVE = 16, 1 << 22  # of Linux on aarch64
# In load order, with whether it is global. TBB's share symbols with oneDAL's SYCL libraries, so stay local.
_LIBRARIES = [
    ("tbb", "libtbb", False),
    ("tbb", "libtbbmalloc", False),
    ("daal", "libonedal_thread", True),
    ("daal", "libonedal_core", True),
]
# The bindings are built only for Linux, and what follows `_failure` may rely on that.
_OTHER_SYSTEMS = {
    "win32": "oneDAL for Windows has Microsoft's C++ ABI, and this package is compiled with MinGW's",
    "darwin": "oneDAL has no release for macOS",
}
_PRECISION = "ONEDAL_FLOAT32_MATMUL_PRECISION"
_precision_at_load: list[str] = []


def _preload(module: str) -> None:
    """Load the wheels' libraries by path, for when they live under another prefix than this package."""
    import tempfile
    from importlib import metadata

    libc = ctypes.CDLL(None)
    libc.dlopen.restype, libc.dlerror.restype = ctypes.c_void_p, ctypes.c_char_p
    for distribution, library, is_global in _LIBRARIES:
        if not (installed := list(metadata.distributions(name=distribution))):
            raise ImportError(f"the {distribution} package is not installed")
        files = [file for each in installed for file in each.files or ()]
        paths = [file.locate() for file in files if re.fullmatch(rf"{library}\.so\.\d+", file.name)]
        if not (paths := [path for path in paths if os.path.exists(str(path))]):
            raise ImportError(
                f"the {distribution} package has lost {library}, as happens with pip install --target. "
                "Install daal without --target too"
            )
        scope = os.RTLD_GLOBAL if is_global else os.RTLD_LOCAL
        # ctypes itself would bind every symbol at once, and these libraries need each other's.
        if not libc.dlopen(os.fsencode(str(paths[0])), os.RTLD_LAZY | scope):
            raise ImportError(os.fsdecode(libc.dlerror()))
    # Those two need each other at once, so only the module can load them. Opened through a link, it
    # searches the lib folder beside that link's.
    with tempfile.TemporaryDirectory() as folder:
        os.symlink(os.path.dirname(str(paths[0])), f"{folder}/lib")
        os.mkdir(f"{folder}/package")
        os.symlink(module, link := f"{folder}/package/module.so")
        if not libc.dlopen(os.fsencode(link), os.RTLD_LAZY | os.RTLD_LOCAL):
            raise ImportError(os.fsdecode(libc.dlerror()))


def _has_sve() -> bool:
    """By the kernel's word to this process, since an emulator may show the host's /proc/cpuinfo."""
    getauxval = ctypes.CDLL(None).getauxval
    getauxval.argtypes, getauxval.restype = [ctypes.c_ulong], ctypes.c_ulong
    return bool(getauxval(_AT_HWCAP) & _HWCAP_SVE)


def _load(module: str) -> None:
    _precision_at_load.append(os.environ.get(_PRECISION, ""))
    try:
        importlib.import_module(_EXTENSION)
    except ImportError as error:
        if platform.machine() != "x86_64":  # there are no wheels to look in
            raise
        try:
            _preload(module)
        except ImportError as second:
            raise ImportError(f"{second} ({error})") from None
        importlib.import_module(_EXTENSION)


@functools.cache
def _failure() -> str | None:
    if sys.platform in _OTHER_SYSTEMS:
        return _OTHER_SYSTEMS[sys.platform]
    if (spec := importlib.util.find_spec(_EXTENSION)) is None:
        if platform.machine() != "x86_64":
            return (
                f"no oneDAL wheel exists for {platform.machine()}, and this package was built without oneDAL"
            )
        return "this package was built without oneDAL"
    # All of oneDAL for Arm is compiled for SVE, so any of its code may end the process.
    if platform.machine() == "aarch64" and not _has_sve():
        return "oneDAL for Arm needs SVE, which this CPU lacks"
    try:
        _load(str(spec.origin))
    except (ImportError, OSError) as error:
        return f"oneDAL cannot be loaded: {error}"
    return None


def target(threads: int | None) -> _host.Target:
    """Where a call computes. ``None`` means every CPU that this process may use."""
    module = extension()
    count = len(os.sched_getaffinity(0)) if threads is None else operator.index(threads)
    if count < 1:
        raise ValueError(f"threads must be at least 1, not {count}")
    return module.Target(min(count, 4096))


def extension() -> Any:
    """The compiled module, whose types are in ``_host.pyi``."""
    if reason := _failure():
        raise OneDALUnavailable(reason)
    return importlib.import_module(_EXTENSION)


@contextmanager
def series() -> Iterator[None]:
    """Keep oneDAL's thread count between the calls of a block. Otherwise each call puts it back."""
    extension().series(True)
    try:
        yield
    finally:
        extension().series(False)


def may_use_bfloat16() -> bool:
    """Whether `nearest_neighbours` may round float32 rows to bfloat16, as a variable lets it on AMX."""
    return any("BF16" in each.upper() for each in (*_precision_at_load, os.environ.get(_PRECISION, "")))


def version() -> tuple[int, int, int]:
    """The loaded library's version, such as ``(2026, 2, 0)``."""
    return extension().version()


def instruction_set() -> str:
    """The kernels that oneDAL chose for this CPU: ``avx512``, ``avx2``, ``sve`` or ``baseline``."""
    reported = extension().instruction_set()
    # oneDAL for Arm has only SVE kernels, but reports that it uses none.
    return "sve" if platform.machine() == "aarch64" else reported
