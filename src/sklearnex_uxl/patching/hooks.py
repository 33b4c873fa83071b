"""The one way to intercept a function: its code is swapped for a call of a handler, and swapped back.

The function stays the same object. So decorators, tracing wrappers, imported names and bound methods all
keep calling it, whether they were made before the patch or after, and a pickle refers to it as stock's does.
"""

from __future__ import annotations

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Mapping
from types import CodeType, FunctionType
from typing import Any, NamedTuple

from sklearnex_uxl.stock.decorators import COPIES, is_ours
from sklearnex_uxl.stock.frames import UNCOUNTED, from_caller

Function = Callable[..., Any]
# Given a function that does what the intercepted one did, returns the handler.
Handling = Callable[[Function], Function]

_PLACEHOLDER = "the handler"


class _Handler(functools.partial[Any]):
    """Pickles as stock's function, for those that cloudpickle and dill store with their code."""

    original: Function

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.itemgetter(0), ((self.original,),)


class _Shape(NamedTuple):
    """A function accepts only code of its own kind, with as many free variables as its own."""

    only: int  # the parameters that are given by position alone
    required: int
    positional: int
    named: int
    flags: int
    cells: int


@functools.cache
def _template(shape: _Shape) -> CodeType:
    """Its parameters are called p0, p1 and so on, so that one compilation serves many functions."""
    names = map("p{}".format, itertools.count())
    positional, named = ([*itertools.islice(names, count)] for count in (shape.positional, shape.named))
    rest = [f"*{next(names)}"] if shape.flags & inspect.CO_VARARGS else []
    options = [f"**{next(names)}"] if shape.flags & inspect.CO_VARKEYWORDS else []
    head = *positional[: shape.only], *"/"[: shape.only], *positional[shape.only :]
    by_name = (f"{name}={name}" for name in (*positional[shape.required :], *named))
    arguments = ", ".join([*positional[: shape.required], *rest, *by_name, *options])
    free = ", ".join(f"cell{each}" for each in range(shape.cells))
    source = (
        f"def outer({free}):\n"
        f" def hook({', '.join([*head, *(rest or '*'[: len(named)]), *named, *options])}):\n"
        f"  {f'nonlocal {free}' if free else 'pass'}\n"
        f"  _handler = {_PLACEHOLDER!r}\n"
        f"  return ({'yield from ' * bool(shape.flags & inspect.CO_GENERATOR)}_handler({arguments}))\n"
    )
    code = compile(source, UNCOUNTED, "exec", dont_inherit=True)
    for _ in "outer", "hook":
        code = next(each for each in code.co_consts if isinstance(each, CodeType))
    return code


def _calling(handler: Function, function: FunctionType) -> CodeType:
    """Code with the function's parameters, which passes the required ones on by position, others by name."""
    code, count = function.__code__, function.__code__.co_argcount
    flags = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS | inspect.CO_GENERATOR)
    only, optional = (
        code.co_posonlyargcount,
        0 if flags & inspect.CO_VARARGS else len(function.__defaults__ or ()),
    )
    template = _template(
        _Shape(only, max(only, count - optional), count, code.co_kwonlyargcount, flags, len(code.co_freevars))
    )
    names = code.co_varnames[: len(template.co_varnames) - 1]
    own: dict[Any, Any] = {_PLACEHOLDER: handler, **dict(zip(template.co_varnames, names, strict=False))}
    return template.replace(
        co_consts=tuple(
            [
                tuple(map(own.get, each)) if type(each) is tuple else own.get(each, each)
                for each in template.co_consts
            ]
        ),
        co_varnames=(*names, "_handler"),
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
        stock = vars(function)["__wrapped__"] if is_ours(function) else function
        self._function, original = function, _copy(stock)
        COPIES[original] = function
        handler = _Handler(handling(original))
        handler.original = original
        self._stock, self._ours = stock.__code__, _calling(handler, stock)
        self._attributes: dict[str, Any] = {"__wrapped__": original}
        if "." not in function.__qualname__:
            # Stock works this out on every call, to validate it. Having it ready pays for a declined call.
            self._attributes["__signature__"] = vars(function).get("__signature__") or inspect.signature(
                stock
            )

    def install(self) -> None:
        """It takes another hook's place in one step, since other threads may be calling."""
        if self._function.__code__ is self._stock or is_ours(self._function):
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
        self._ours = functools.wraps(self._stock)(handling(functools.partial(from_caller, self._stock)))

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
    if before == wanted:
        return
    groups = [_wanted[each] for each in sorted(_wanted) if _wanted[each]]
    for target in {*before, *wanted}:
        if before.get(target) != wanted.get(target):
            handlings = tuple([each[target] for each in groups if target in each])
            if (old := _installed.pop(target, None)) and (not handlings or isinstance(old, AttributeHook)):
                old.remove()
            if handlings:
                hook = _installed[target] = _hook(target, handlings)
                hook.install()
