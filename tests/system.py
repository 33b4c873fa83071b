"""What the tests ask of the operating system, and the marks of those that only some systems can run."""

import ctypes
import importlib
import mmap
import multiprocessing
import os
import platform
import shutil
import signal
import sys
import sysconfig
from contextlib import contextmanager
from pathlib import Path

import pytest

IS_LINUX, IS_WINDOWS = sys.platform == "linux", sys.platform == "win32"
IS_X86 = platform.machine() in ("x86_64", "AMD64")
IS_FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
START_METHODS = multiprocessing.get_all_start_methods()
EXTENSION_SUFFIX = ".pyd" if IS_WINDOWS else ".so"
# How Python ends after a KeyboardInterrupt: by the signal, or with STATUS_CONTROL_C_EXIT.
INTERRUPTED = 0xC000013A if IS_WINDOWS else -signal.SIGINT
# Where platformdirs looks for the user's settings.
CONFIG_VARIABLE = "WIN_PD_OVERRIDE_LOCAL_APPDATA" if IS_WINDOWS else "XDG_CONFIG_HOME"


def only_linux(what):
    return pytest.mark.skipif(not IS_LINUX, reason=f"only Linux has {what}")


def not_windows(what):
    return pytest.mark.skipif(IS_WINDOWS, reason=f"Windows has no {what}")


def polars():
    """The module. Only a free-threaded Python, for which it has no wheel, may lack it."""
    return pytest.importorskip("polars") if IS_FREE_THREADED else importlib.import_module("polars")


def c_library():
    return ctypes.CDLL("ucrtbase" if IS_WINDOWS else None)


def link(path, target):
    """A symbolic link, or on Windows, where that takes a privilege, a copy."""
    if not IS_WINDOWS:
        path.symlink_to(target)
    elif target.is_dir():
        shutil.copytree(target, path)
    else:
        shutil.copy2(target, path)


def python_in(environment):
    scripts = Path(sysconfig.get_path("scripts", "venv", {"base": str(environment)}))
    return scripts / f"python{sysconfig.get_config_var('EXE')}"


def end_with_children(process):
    """It was started in a session of its own. Windows has none, and there the children live on."""
    process.kill() if IS_WINDOWS else os.killpg(process.pid, signal.SIGKILL)


def forbid_page(address):
    page, size = ctypes.c_void_p(address), ctypes.c_size_t(mmap.PAGESIZE)
    if IS_WINDOWS:
        no_access, before = 1, ctypes.c_uint32()
        assert ctypes.windll.kernel32.VirtualProtect(page, size, no_access, ctypes.byref(before))
    else:
        assert c_library().mprotect(page, size, 0) == 0


def status_bytes(field):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(f"{field}:"))


@contextmanager
def memory_cap(room):
    """Only Linux enforces one. Elsewhere the block runs with all the memory that there is."""
    if not IS_LINUX:
        yield
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (status_bytes("VmSize") + room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)
