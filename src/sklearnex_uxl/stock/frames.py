"""Makes a warning name the file that it names under stock: the user's or scikit-learn's, never ours."""

from __future__ import annotations

import functools
import inspect
import sys
import warnings
from collections.abc import Callable
from types import CodeType, FrameType, FunctionType
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

# `warnings` and `logging` do not count a frame whose file name holds both "importlib" and "_bootstrap".
# Before Python 3.12 there is no other way, and after it none for a warning that other code raises.
UNCOUNTED = "<accelerator, not counted, like importlib._bootstrap>"
# Otherwise `inspect.stack` would search every module for that file, once for each such frame.
inspect.modulesbyfile[UNCOUNTED] = __name__


def uncounted(function: Function) -> Function:
    """Mark a function that stands between stock's code and its caller."""
    function.__code__ = function.__code__.replace(co_filename=UNCOUNTED)
    return function


def _hook_frame() -> tuple[FrameType | None, int]:
    """The frame of the intercepted method, and how many counted frames there are from our caller to it."""
    frame: FrameType | None = sys._getframe(1)
    counted = 0
    while frame is not None:
        if frame.f_code.co_filename != UNCOUNTED:
            counted += 1
        elif frame.f_globals["__name__"].startswith("sklearn."):
            break
        frame = frame.f_back
    return frame, counted


_CALL = (lambda function, args, kwargs: function(*args, **kwargs)).__code__


@functools.lru_cache(256)
def _caller_at(file: str, line: int, name: str) -> CodeType:
    return _CALL.replace(co_filename=file, co_firstlineno=line, co_name=name)


@uncounted
def from_stock(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a function that may warn about its caller, from a frame in the intercepted method's module."""
    if (frame := _hook_frame()[0]) is None:  # as on a worker
        return function(*args, **kwargs)
    code = _caller_at(frame.f_globals["__file__"], frame.f_code.co_firstlineno, frame.f_code.co_name)
    return FunctionType(code, frame.f_globals)(function, args, kwargs)


@uncounted
def from_caller(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call a compiled step from its caller's line. It has no frame, so its warnings name the nearest."""
    frame = sys._getframe(1)
    while frame.f_back is not None and frame.f_code.co_filename == UNCOUNTED:
        frame = frame.f_back
    code = _caller_at(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
    return FunctionType(code, frame.f_globals)(function, args, kwargs)


def warn(message: str, category: type[Warning], stacklevel: int = 1) -> None:
    """`warnings.warn`, as if it stood in the intercepted method."""
    if stacklevel == 1:
        from_stock(warnings.warn, message, category)
    else:
        warnings.warn(message, category, stacklevel=_hook_frame()[1] + stacklevel - 1)


_DECORATORS = frozenset({"wrapper", "wrapped", "inner_f"})


def is_stocks_own_choice(name: str, home: str) -> bool:
    """Whether scikit-learn's code called the intercepted helper of that name, as ``score`` calls a metric.

    A function that it was handed, as a scorer is, is the user's choice. Only the profile and the log ask.
    """
    frame = _hook_frame()[0]
    while frame is not None:
        module, code = str(frame.f_globals.get("__name__")), frame.f_code
        if code.co_filename != UNCOUNTED:
            if not module.startswith("sklearn.") or ".tests." in module:
                return False
            if name[0].isupper() and module != home:
                return True
            if name.islower() and code.co_name not in _DECORATORS:
                return name in code.co_names
        frame = frame.f_back
    return False
