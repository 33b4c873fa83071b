"""Hooks that load a family when it is first called, so that a program pays only for those that it uses."""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from sklearnex_uxl.dispatch import profile, settings
from sklearnex_uxl.dispatch.loading import INFO, logger
from sklearnex_uxl.dispatch.workers import CALLED_BY_STOCK
from sklearnex_uxl.operations.contract import CURRENT_CALL
from sklearnex_uxl.patching import catalogue, families, originals
from sklearnex_uxl.patching.catalogue import FAMILY_OF, Family
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock.decorators import FREQUENT_CHECKS, function_at, innermost, is_stock, stock_function
from sklearnex_uxl.stock.frames import uncounted

# Says whether these hooks have now given way to the families' own.
Load = Callable[[set[Family]], bool]

# These give stock's very bits. On small input, loading one costs what some dozens of calls gain.
_EXACT = ("model_selection.split", "metrics.classification", "preprocessing.labels")
_FEW_VALUES, _FEW_CALLS, _FEW_CHECKS = 5_000, 30, 300
_PLAIN = ("numpy", "pandas")
_exact_calls = itertools.count()


@functools.cache
def _functions(name: str) -> list[FunctionType]:
    """Stock's functions that a call of the name may begin with."""
    module = catalogue.dotted(name).rpartition(".")[0]
    subject = originals.original(module, name)
    subject = subject if is_stock(subject) else getattr(sys.modules.get(module), name, None)
    if not isinstance(subject, type):
        return list(filter(None, [innermost(subject)]))
    methods = {*catalogue.METHODS[name], *families.ALWAYS_CHUNKED * (not FAMILY_OF[name].auxiliary)}
    return list(filter(None, (stock_function(subject, method) for method in methods)))


def _covering(function: FunctionType, args: tuple[Any, ...]) -> list[str]:
    if "." in function.__qualname__:
        return catalogue.names_for(args[0])
    is_users = CURRENT_CALL.get() is None and not CALLED_BY_STOCK.get()
    return [function.__name__] if is_users or function.__name__ in catalogue.AUXILIARY else []


def _can_wait(family: Family, data: tuple[Any, ...]) -> bool:
    """Whether stock takes the call, and the family stays unloaded."""
    if family.module not in _EXACT or profile.OPEN or logger.isEnabledFor(INFO):
        return False
    sizes = [getattr(each, "size", None) for each in data if type(each).__module__.startswith(_PLAIN)]
    is_small = 0 < len(sizes) == len(data) and all(type(size) is int and size < _FEW_VALUES for size in sizes)
    return is_small and settings.current() == settings.Settings() and next(_exact_calls) < _FEW_CALLS


@functools.cache
def _handling(function: FunctionType, waiting: frozenset[str], load: Load) -> Handling:
    def handling(original: Function) -> Function:
        others: set[type] = set()  # the classes of scikit-learn's that only share the method

        @uncounted
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if (cls := type(args[0]) if is_method else None) not in others:
                if names := waiting.intersection(_covering(function, args)):
                    due = {
                        FAMILY_OF[name] for name in names if not _can_wait(FAMILY_OF[name], args[is_method:])
                    }
                    if due and load(due):
                        return function(*args, **kwargs)
                elif cls and cls.__module__.startswith("sklearn."):
                    others.add(cls)
            return original(*args, **kwargs)

        return wrapper

    is_method = "." in function.__qualname__
    return handling


@functools.cache
def counting_checks(then: Callable[[], object]) -> dict[FunctionType, Handling]:
    """A hook that calls `then` once there have been enough checks to repay loading the shortcuts."""
    calls = itertools.count()

    def handling(original: Function) -> Function:
        @uncounted
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if next(calls) >= _FEW_CHECKS:
                then()
            return original(*args, **kwargs)

        return wrapper

    return dict.fromkeys(filter(None, map(function_at, FREQUENT_CHECKS)), handling)


@functools.lru_cache(4)
def handlings(names: frozenset[str], load: Load) -> dict[FunctionType, Handling]:
    waiting: dict[FunctionType, set[str]] = {}
    for name in names:
        for function in _functions(name):
            waiting.setdefault(function, set()).add(name)
    return {function: _handling(function, frozenset(own), load) for function, own in waiting.items()}
