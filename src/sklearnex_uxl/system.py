"""What this package asks of the operating system, where Linux, macOS and Windows answer in different ways."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def usable_cpus() -> int:
    """Those that this thread may run on now. `joblib.cpu_count` reads files, too slowly for each call."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def register_at_fork(**actions: Callable[[], object]) -> None:
    """`os.register_at_fork`, where there are forks."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(**actions)


def _lines(file: str) -> list[str]:
    """Of a file that only Linux has."""
    if sys.platform != "linux" or not os.path.exists(file):
        return []
    with open(file, encoding="utf-8") as lines:
        return lines.read().splitlines()


def cpu_model() -> str:
    """On Linux for Arm, the number of the part stands for a name."""
    import platform

    named = (line for line in _lines("/proc/cpuinfo") if line.startswith(("model name", "CPU part")))
    return next(named, "").partition(":")[2].strip() or platform.processor() or "unknown model"


def memory_bytes() -> int:
    """The machine's memory, or a container's share of it."""
    if sys.platform == "win32":
        import ctypes

        status = (ctypes.c_uint64 * 8)(64)  # a MEMORYSTATUSEX: its own size first, and then the total
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1]
    limits = [int(line) for file in _CONTAINER_LIMITS for line in _lines(file) if line.isdigit()]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def script_path(name: str) -> str:
    """The ``__file__`` that Python gives a script. Only on Windows does it tidy the path."""
    if sys.platform == "win32":
        return os.path.abspath(name)
    return os.getcwd() if name == "." else os.path.join(os.getcwd(), name)


def script_folder(name: str) -> str:
    """What Python puts first on ``sys.path`` for a script, or for ``-``. On Windows it follows no link."""
    if sys.platform == "win32":
        return os.path.dirname(os.path.abspath(name))
    return "" if name == "-" else os.path.dirname(os.path.realpath(name))


def compiler_advice() -> str:
    """How to get what the kernels' build needs."""
    return {
        "win32": "put Clang for MinGW on the PATH, such as MSYS2's mingw-w64-ucrt-x86_64-clang",
        "darwin": "install or update Apple's compiler, with xcode-select --install",
    }.get(sys.platform, "install GCC 12 or later and Python's headers, such as Debian's g++ and python3-dev")
