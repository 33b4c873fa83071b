"""Notices scikit-learn-intelex's patch, without importing that package.

It puts classes of its own in scikit-learn's modules, so the two patches cannot share a process.
"""

from __future__ import annotations

import os
import sys
import warnings
from types import ModuleType

from sklearnex_uxl.patching.catalogue import FAMILY_OF

PACKAGE = "sklearnex"
_ADVICE = "Use one of the two patches. Call sklearnex.unpatch_sklearn() before ours, or remove either call."
_IT_CAME_FIRST = f"scikit-learn-intelex has patched scikit-learn, so sklearnex-uxl does not. {_ADVICE}"
_IT_CAME_SECOND = (
    "scikit-learn-intelex is patching scikit-learn on top of sklearnex-uxl. Its estimators replace the "
    f"accelerated ones, and have results and pickles of their own. {_ADVICE}"
)
_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep

_has_warned = False


def _is_from_intelex(value: object) -> bool:
    # A function's own __module__ may have been copied from the one that it replaces.
    module = getattr(value, "__globals__", {}).get("__name__") or getattr(value, "__module__", "")
    return str(module).partition(".")[0] in (PACKAGE, "daal4py")


def has_patched() -> bool:
    return PACKAGE in sys.modules and any(
        _is_from_intelex(getattr(sys.modules.get(family.package), "__dict__", {}).get(name))
        for name, family in FAMILY_OF.items()
    )


def _warn(message: str) -> None:
    """At the program's own line."""
    global _has_warned
    _has_warned = True
    frame, level = sys._getframe(), 1
    while frame.f_back and (
        frame.f_code.co_filename.startswith(_OURS)
        or str(frame.f_globals.get("__name__")).partition(".")[0] in (PACKAGE, "contextlib", "importlib")
    ):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def is_in_the_way() -> bool:
    """Whether its patch is on, in which case this warns."""
    if patched := has_patched():
        _warn(_IT_CAME_FIRST)
    return patched


class _WatchedModule(ModuleType):
    def __setattr__(self, name: str, value: object) -> None:
        if name in FAMILY_OF and _is_from_intelex(value) and not has_patched():
            _warn(_IT_CAME_SECOND)
        super().__setattr__(name, value)


def watch(accelerating: bool) -> None:
    """Once it is imported, and while our patch is on, be told when it replaces something."""
    before, after = (ModuleType, _WatchedModule) if accelerating else (_WatchedModule, ModuleType)
    for package in {family.package for family in FAMILY_OF.values()}:
        if type(module := sys.modules.get(package)) is before:
            module.__class__ = after
    # Its global patch runs inside `import sklearn`, before there is anything to watch.
    if accelerating and not _has_warned:
        is_in_the_way()
