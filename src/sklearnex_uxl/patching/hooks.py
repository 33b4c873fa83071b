"""The one way to intercept a function: its code is swapped for a call of a handler, and swapped back.

The function stays the same object. So decorators, tracing wrappers, imported names and bound methods all
keep calling it, whether they were made before the patch or after, and a pickle refers to it as stock's does.
"""

from __future__ import annotations

import functools
import inspect
import operator
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any

from sklearnex_uxl.stock.frames import UNCOUNTED

Function = Callable[..., Any]
# Given a function that does what the intercepted one did, returns the handler.
Handling = Callable[[Function], Function]

_PLACEHOLDER = "the handler"


class _Handler(functools.partial[Any]):
    """Pickles as stock's function, for those that cloudpickle and dill store with their code."""

    original: Function

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.itemgetter(0), ((self.original,),)


@functools.cache
def _template(parameters: str, arguments: str, cells: int, is_generator: bool) -> CodeType:
    # A function accepts only code of its own kind, with as many free variables as its own.
    free = ", ".join(f"cell{each}" for each in range(cells))
    source = (
        f"def outer({free}):\n"
        f" def hook({parameters}):\n"
        f"  {f'nonlocal {free}' if cells else 'pass'}\n"
        f"  _handler = {_PLACEHOLDER!r}\n"
        f"  return ({'yield from ' * is_generator}_handler({arguments}))\n"
    )
    code = compile(source, UNCOUNTED, "exec", dont_inherit=True)
    for _ in "outer", "hook":
        code = next(each for each in code.co_consts if isinstance(each, CodeType))
    return code


def _calling(handler: Function, function: FunctionType) -> CodeType:
    """Code with the function's parameters, which passes the required ones on by position, others by name."""
    code = function.__code__
    names = iter(code.co_varnames)
    positional = [next(names) for _ in range(code.co_argcount)]
    named = [next(names) for _ in range(code.co_kwonlyargcount)]
    rest = [f"*{next(names)}"] if code.co_flags & inspect.CO_VARARGS else []
    options = [f"**{next(names)}"] if code.co_flags & inspect.CO_VARKEYWORDS else []
    only = code.co_posonlyargcount
    required = len(positional) if rest else max(only, len(positional) - len(function.__defaults__ or ()))
    parameters = *positional[:only], *"/"[:only], *positional[only:], *(rest or "*"[: len(named)])
    by_name = (f"{name}={name}" for name in (*positional[required:], *named))
    template = _template(
        ", ".join([*parameters, *named, *options]),
        ", ".join([*positional[:required], *rest, *by_name, *options]),
        len(code.co_freevars),
        bool(code.co_flags & inspect.CO_GENERATOR),
    )
    constants = tuple(handler if each == _PLACEHOLDER else each for each in template.co_consts)
    return template.replace(
        co_consts=constants,
        co_name=code.co_name,
        co_qualname=code.co_qualname,
        co_firstlineno=code.co_firstlineno,
    )


def _copy(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    del vars(copy)["__wrapped__"]
    return copy


class Hook:
    """On a Python function. Code that someone else has put in it meanwhile stays."""

    def __init__(self, function: FunctionType, handling: Handling) -> None:
        self._function, original = function, _copy(function)
        handler = _Handler(handling(original))
        handler.original = original
        self._stock, self._ours = function.__code__, _calling(handler, function)
        self._attributes: dict[str, Any] = {"__wrapped__": original}
        if "." not in function.__qualname__:
            # Stock works this out on every call, to validate it. Having it ready pays for a declined call.
            self._attributes["__signature__"] = inspect.signature(function)

    def install(self) -> None:
        if self._function.__code__ is self._stock:
            vars(self._function).update(self._attributes)
            self._function.__code__ = self._ours

    def remove(self) -> None:
        if self._function.__code__ is self._ours:
            self._function.__code__ = self._stock
        for name in self._attributes:
            vars(self._function).pop(name, None)


class AttributeHook:
    """On a compiled function, which has no code to swap. Its callers must look it up in `owner`."""

    def __init__(self, owner: Any, attribute: str, handling: Handling) -> None:
        self._owner, self._attribute = owner, attribute
        self._stock = vars(owner)[attribute]
        self._ours = functools.wraps(self._stock)(handling(self._stock))

    def _swap(self, old: Function, new: Function) -> None:
        if vars(self._owner).get(self._attribute) is old:
            setattr(self._owner, self._attribute, new)

    def install(self) -> None:
        self._swap(self._stock, self._ours)

    def remove(self) -> None:
        self._swap(self._ours, self._stock)


# By group: the handling of each target, which is a function, or the owner and name of a compiled one.
_wanted: dict[str, Mapping[Any, Handling]] = {}
_installed: dict[Any, Hook | AttributeHook] = {}


@functools.cache
def _hook(target: Any, handlings: tuple[Handling, ...]) -> Hook | AttributeHook:
    def handling(original: Function) -> Function:
        return functools.reduce(lambda inner, each: each(inner), handlings, original)

    return (
        AttributeHook(target[0], target[1], handling) if isinstance(target, tuple) else Hook(target, handling)
    )


def apply(group: str, wanted: Mapping[Any, Handling]) -> None:
    """Give a group these hooks and no others. Where groups meet, the first by name is the innermost."""
    before, _wanted[group] = _wanted.get(group, {}), wanted
    for target in {*before, *wanted}:
        if before.get(target) != wanted.get(target):
            if old := _installed.pop(target, None):
                old.remove()
            if handlings := tuple(
                _wanted[each][target] for each in sorted(_wanted) if target in _wanted[each]
            ):
                _installed[target] = _hook(target, handlings)
                _installed[target].install()
