"""Hooks that time scikit-learn's public methods and functions, while a profile is open."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Iterator
from time import perf_counter
from types import FunctionType
from typing import Any

from sklearnex_uxl.dispatch import profile
from sklearnex_uxl.dispatch.profile import Row
from sklearnex_uxl.dispatch.registry import STOCK
from sklearnex_uxl.dispatch.spans import LOCAL, Span, Timeline
from sklearnex_uxl.operations.contract import CURRENT_CALL
from sklearnex_uxl.patching import originals
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.profiling import advice
from sklearnex_uxl.profiling.report import Report
from sklearnex_uxl.stock.decorators import innermost
from sklearnex_uxl.stock.frames import uncounted

# Estimators call these packages' functions on every step. Their time is the caller's.
_PLUMBING = ("sklearn.utils", "sklearn.externals", "sklearn.base", "sklearn._", "sklearn.callback")
_HEAVY_UTILITIES = ("resample", "shuffle", "compute_class_weight", "compute_sample_weight", "randomized_svd")
_ACCESSORS = ("_", "get_", "set_", "check_")
_WORTH_ADVICE = 0.01  # seconds


def _methods(cls: type) -> Iterator[Any]:
    if hasattr(cls, "get_params") or cls.__name__.endswith(("Mixin", "Base")):
        own = vars(cls).items()
        yield from (
            each for name, each in own if not name.startswith(_ACCESSORS) and type(each) is not property
        )


@functools.cache
def _timed_in(module: str) -> dict[FunctionType, Handling]:
    names, package = originals.names_in(module), ".".join(module.split(".")[:2])
    public = vars(sys.modules[package]).get("__all__", ()) if "._" in module else names
    found: list[Any] = []
    for name, value in () if ".tests" in module or module.endswith(".kernels") else names.items():
        if isinstance(value, type):
            found += _methods(value) if value.__module__ == module and "utils" not in module else ()
        elif type(value) is FunctionType and value.__module__ == module and not name.startswith(_ACCESSORS):
            found += [value] * (name in (_HEAVY_UTILITIES if module.startswith(_PLUMBING) else public))
    functions = filter(None, map(innermost, found))
    plain = (each for each in functions if not inspect.isgeneratorfunction(each))
    return {each: functools.partial(_timing, each.__name__, "." in each.__qualname__) for each in plain}


@functools.lru_cache(1)
def _in_all(modules: tuple[str, ...]) -> dict[FunctionType, Handling]:
    return {function: each for name in modules for function, each in _timed_in(name).items()}


def handlings() -> dict[FunctionType, Handling]:
    return _in_all(originals.modules())


def _row(span: Span) -> Row:
    if (call := span.call) is not None:
        backend, device, reason = call.outcome()
    else:
        backend, device, reason = STOCK, "cpu", advice.why_not_intercepted(span)
    if span.subject is None:
        return span.method, "__call__", backend, device, reason
    return type(span.subject).__name__, span.method, backend, device, reason


def _finish(span: Span, parent: Span | None, timeline: Timeline, start: float) -> None:
    row, end = _row(span), perf_counter()
    span.seconds += end - start
    if span.side is not None:
        span.side.settle(span)
    if row[2] == STOCK and span.seconds > _WORTH_ADVICE:
        span.advice = advice.for_call(span, row)
    if parent is not None:
        parent.seconds -= end - start
        parent.add(row, span)
        for report in parent.reports:
            report._take(row, span)
        return
    if timeline.side is not None:
        timeline.side.add(row, span, start, end)
    for report in profile.listening():
        if not isinstance(report, Report):
            continue
        if report._timeline is timeline:
            report._take(row, span)
        elif timeline.side is None:
            report._side.add(row, span, start, end)


def _is_part_of(parent: Span, subject: Any, method: str) -> bool:
    """Whether it is the base class's method, or a step of an intercepted call."""
    call = CURRENT_CALL.get()
    if subject is None:
        return call is not None and call.refusal is None
    return parent.subject is subject and (parent.method == method or (call and call.estimator) is subject)


def _timing(method: str, is_method: bool, original: Function) -> Function:
    @uncounted
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        timeline, subject = LOCAL.timeline, args[0] if is_method else None
        parent = timeline.span
        if timeline.is_paused or (parent is not None and _is_part_of(parent, subject, method)):
            return original(*args, **kwargs)
        start, span = perf_counter(), Span(subject, method)
        try:
            timeline.span = span
            return original(*args, **kwargs)
        finally:
            timeline.span = parent
            _finish(span, parent, timeline, start)

    return wrapper
