"""This machine's processor, and the conditions that every benchmark runs under."""

from __future__ import annotations

import os
import platform
import re
import sys
from pathlib import Path

# Where these are set they hold OpenBLAS to older kernels, and flatter every accelerator.
BLAS_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def restart_without_handicaps() -> None:
    """OpenBLAS reads its variables as it loads, so the process starts again if any is set."""
    if [name for name in BLAS_HANDICAPS if os.environ.pop(name, None)]:
        os.execv(sys.executable, sys.orig_argv)


def cpu_info(field: str) -> str:
    found = re.search(rf"^{field}\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return found[1] if found else ""


def cores() -> int:
    return len(os.sched_getaffinity(0))


def processor() -> str:
    return re.sub(r"\((R|TM)\)", "", cpu_info("model name")) or platform.machine()
