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

from sklearnex_uxl.dispatch.workers import CALLED_BY_STOCK
from sklearnex_uxl.patching import originals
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
    inner = [each for each in code.co_consts if type(each) is CodeType]
    return not _NAMES.isdisjoint(code.co_names) or any(map(_mentions, inner))


def _members(holder: Any, module: str) -> Iterator[Any]:
    for value in list(vars(holder).values()):
        if isinstance(value, type):
            yield from _members(value, module) if value.__module__ == module and holder is not value else ()
        elif hasattr(type(value), "__get__"):
            yield value


@functools.cache
def _callers_in(name: str) -> dict[FunctionType, Handling]:
    if ".tests." in f"{name}." or _NAMES.isdisjoint(vars(module := sys.modules[name])):
        return {}
    members = ((each, layers(each)[-1]) for each in _members(module, name))
    own = (
        each
        for each, last in members
        if type(last) is FunctionType and last.__module__ == name and _mentions(last.__code__)
    )
    return dict.fromkeys(filter(None, map(innermost, own)), _marking)


@functools.lru_cache(1)
def _in_all(modules: tuple[str, ...]) -> dict[FunctionType, Handling]:
    return {function: each for name in modules for function, each in _callers_in(name).items()}


def handlings() -> dict[FunctionType, Handling]:
    return _in_all(originals.modules())
