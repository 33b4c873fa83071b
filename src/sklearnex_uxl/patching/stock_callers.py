"""Marks scikit-learn's own callers of the functions that we accelerate for the user alone.

The last bit of a distance can settle an estimator's ties. The callers are found in the loaded modules, by
the names in their code, so those of a later release are covered too.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType
from typing import Any

from sklearnex_uxl._import_hook import is_imported
from sklearnex_uxl.dispatch.workers import CALLED_BY_STOCK
from sklearnex_uxl.patching.catalogue import FUNCTIONS
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock import scorers
from sklearnex_uxl.stock.decorators import innermost, layers
from sklearnex_uxl.stock.frames import uncounted

_NAMES = FUNCTIONS | scorers.FUNCTION_TABLES


@uncounted
def _as_stock(function: Function, /, *args: Any, **kwargs: Any) -> Any:
    token = CALLED_BY_STOCK.set(True)
    try:
        return function(*args, **kwargs)
    finally:
        CALLED_BY_STOCK.reset(token)


def _marking(original: Function) -> Function:
    if not inspect.isgeneratorfunction(original):
        return functools.partial(_as_stock, original)
    # The mark must be off while the generator's consumer runs.
    step = functools.partial(_as_stock, next)
    return lambda *args, **kwargs: map(step, itertools.repeat(original(*args, **kwargs)))


def _mentions(code: CodeType) -> bool:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    return not _NAMES.isdisjoint(code.co_names) or any(map(_mentions, inner))


def _functions(holder: Any, module: str) -> Iterator[FunctionType]:
    for value in list(vars(holder).values()):
        if isinstance(value, type):
            yield from _functions(value, module) if value.__module__ == module and holder is not value else ()
        elif hasattr(type(value), "__get__") and (found := innermost(value)) and found.__module__ == module:
            yield found


@functools.cache
def _callers_in(name: str) -> dict[FunctionType, Handling]:
    if ".tests." in f"{name}." or _NAMES.isdisjoint(vars(module := sys.modules[name])):
        return {}
    return {each: _marking for each in _functions(module, name) if _mentions(layers(each)[-1].__code__)}


def handlings() -> dict[FunctionType, Handling]:
    loaded = (name for name in list(sys.modules) if name.startswith("sklearn.") and is_imported(name))
    return {function: handling for name in loaded for function, handling in _callers_in(name).items()}
