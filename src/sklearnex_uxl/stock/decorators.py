"""Finds scikit-learn's own function beneath its decorators, and beneath what others have put in its place."""

from __future__ import annotations

import functools
import gc
import importlib
import os
import sys
from types import FunctionType
from typing import Any

from sklearnex_uxl.stock.frames import UNCOUNTED

FREQUENT_CHECKS = "utils.validation:check_array", "utils.validation:check_is_fitted"
# A hook keeps a copy of its function, with stock's code. This has the function for each copy.
COPIES: dict[Any, FunctionType] = {}
_DEEPEST = 100  # a proxy may answer `__wrapped__` for ever


def layers(value: Any) -> list[Any]:
    """A callable or descriptor and all that it wraps, the outermost first."""
    found = [value]
    while len(found) < _DEEPEST:
        value = value.fget if type(value) is property else getattr(value, "__wrapped__", None)
        if value is None:
            break
        found.append(value)
    return found


def is_ours(layer: Any) -> bool:
    return type(layer) is FunctionType and layer.__code__.co_filename == UNCOUNTED


def origin(layer: Any) -> str | None:
    """``"module:qualified.name"`` for a function compiled from scikit-learn's source, whatever it claims."""
    if type(layer) is not FunctionType:
        return None
    module, code = str(layer.__globals__.get("__name__")), layer.__code__
    file = code.co_filename.removesuffix(".py").removesuffix(f"{os.sep}__init__")
    is_stock = module.startswith("sklearn.") and file.endswith(module.replace(".", os.sep))
    return f"{module}:{code.co_qualname}" if is_stock else None


def find(place: str) -> tuple[Any, str]:
    """The module, class or dictionary in which ``module:path`` is looked up, and the last name."""
    module, _, path = place.partition(":")
    *outer, name = path.split(".")
    # Importing would wait for a thread that has run the module, and may now be waiting for this one.
    return functools.reduce(getattr, outer, sys.modules.get(module) or importlib.import_module(module)), name


def holders(owner: Any, attribute: str) -> list[Any]:
    """The module, or the class and those of its bases, that have the attribute themselves."""
    return [each for each in getattr(owner, "__mro__", [owner]) if attribute in vars(each)]


def innermost(value: Any) -> FunctionType | None:
    """The function of scikit-learn's that `value` declares itself to wrap. It may hold our hook."""
    *outer, last = layers(value)
    if origin(last) is None:
        return None
    return outer[-1] if outer and is_ours(outer[-1]) else last


def is_stock(value: Any) -> bool:
    """Whether it is one of scikit-learn's classes, or one of its functions or a declared wrapper of one."""
    return (
        value.__module__.startswith("sklearn.") if isinstance(value, type) else innermost(value) is not None
    )


def stock_function(owner: Any, attribute: str) -> FunctionType | None:
    """scikit-learn's function for an attribute, even if it lives on only inside its replacement."""
    for holder in holders(owner, attribute):
        if function := innermost(vars(holder)[attribute]):
            return function
        is_class = isinstance(holder, type)
        module = sys.modules[holder.__module__] if is_class else holder
        name = f"{holder.__qualname__}.{attribute}" if is_class else attribute
        if function := _hidden(module.__name__, name):
            return function
    return None


def _hidden(module: str, name: str) -> FunctionType | None:
    users = gc.get_referrers(vars(sys.modules[module]))
    return next((COPIES.get(each, each) for each in users if origin(each) == f"{module}:{name}"), None)


@functools.cache
def function_at(place: str) -> FunctionType | None:
    """The function at ``module:path`` inside scikit-learn, if this release has it."""
    try:
        return stock_function(*find(f"sklearn.{place}"))
    except (ImportError, AttributeError):
        return None
