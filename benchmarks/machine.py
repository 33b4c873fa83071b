"""The conditions that every benchmark runs under."""

from __future__ import annotations

import os
import sys

# Where these are set they hold OpenBLAS to older kernels, and flatter every accelerator.
_BLAS_HANDICAPS = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def restart_without_handicaps() -> None:
    """OpenBLAS reads its variables as it loads, so the process starts again if any is set."""
    if [name for name in _BLAS_HANDICAPS if os.environ.pop(name, None)]:
        os.execv(sys.executable, sys.orig_argv)
