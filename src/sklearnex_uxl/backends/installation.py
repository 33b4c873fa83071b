"""Which kind of installation this is."""

from __future__ import annotations

import functools
import os
import sys
from importlib.machinery import PathFinder

from sklearnex_uxl import system

# The build writes it, in place of the kernels, if the machine cannot compile them.
_NOT_COMPILED = "sklearnex_uxl/backends/not_compiled.txt"


@functools.cache
def _remedy() -> str | None:
    """Why a pure-Python install is one, and what would change that. It imports no backend, nor NumPy."""
    folders = [os.path.join(each, "native") for each in sys.modules[__name__.rpartition(".")[0]].__path__]
    if PathFinder.find_spec("_cpu", folders) is not None:
        return None
    from importlib import metadata

    for each in metadata.distributions(name="sklearnex-uxl"):
        if os.path.exists(note := str(each.locate_file(_NOT_COMPILED))):
            with open(note, encoding="utf-8") as obstacle:
                return f"When it was built, {obstacle.read()}. To get them, {system.compiler_advice()},"
        if "Root-Is-Purelib: true" in (each.read_text("WHEEL") or ""):
            return f"To get them, unset SKLEARNEX_UXL_PURE_PYTHON, {system.compiler_advice()},"
    return None


def is_pure_python() -> bool:
    """Whether it was made without the compiled kernels, as opposed to having lost them."""
    return _remedy() is not None


def notice() -> list[str]:
    """Lines on what a pure-Python install lacks, and how to get it. A compiled one has none."""
    if (remedy := _remedy()) is None:
        return []
    return [
        "This is a pure-Python install: it lacks the compiled kernels, so trees, SVM fits, neighbours, "
        "clustering, text and most other work on the CPU run as stock.",
        f"{remedy} and install again with pip's --force-reinstall --no-deps --no-cache-dir.",
    ]
