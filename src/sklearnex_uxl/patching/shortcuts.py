"""Hooks for the shortcuts, which answer scikit-learn's helpers on plain input while their code is known."""

from __future__ import annotations

import functools
from types import FunctionType
from typing import Any

from sklearnex_uxl.dispatch import loading, settings
from sklearnex_uxl.dispatch.override import Shortcut
from sklearnex_uxl.dispatch.registry import STOCK
from sklearnex_uxl.estimators.shortcuts import SHORTCUTS
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock.decorators import function_at
from sklearnex_uxl.stock.fingerprints import Fingerprint
from sklearnex_uxl.stock.frames import uncounted


@functools.cache
@loading.undisturbed()
def _known(function: FunctionType) -> Fingerprint | None:
    try:
        reason = (fingerprint := Fingerprint(function, "__call__", function)).changed()
    except (OSError, ValueError, ImportError, SyntaxError) as error:
        reason = loading.damaged(error)
    if reason:
        loading.logger.info("%s stays stock: %s", function.__name__, reason)
    return None if reason else fingerprint


def _answering(shortcut: Shortcut, function: FunctionType, original: Function) -> Function:
    answer = shortcut.answer

    @uncounted
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if (known := _known(function)) and not known.replaced(None) and settings.current().backend != STOCK:
            result = answer(original, *args, **kwargs)
            if result is not NotImplemented:
                return result
        return original(*args, **kwargs)

    return wrapper


@functools.cache
def handlings() -> dict[FunctionType, Handling]:
    present = ((each, function_at(each.target)) for each in SHORTCUTS)
    return {function: functools.partial(_answering, each, function) for each, function in present if function}
