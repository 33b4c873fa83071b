"""Why a call ran as stock, and which change would have it accelerated."""

from __future__ import annotations

import copy
import functools
import inspect
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from sklearnex_uxl.dispatch import settings
from sklearnex_uxl.dispatch.profile import Row
from sklearnex_uxl.dispatch.registry import STOCK
from sklearnex_uxl.dispatch.spans import Span
from sklearnex_uxl.patching import catalogue, state

NOT_ACCELERATED = "it is not accelerated"
NOT_PATCHED = "it is not patched"
PATCH = "Call patch_sklearn(), or run the program with python -m sklearnex_uxl."
_WORKERS = (
    "Much of that is joblib starting its workers and sending them data. With n_jobs=None there are none."
)
_IN_BATCHES = "Pass more rows to each call, and make fewer calls."
_MANY_CALLS = 100


@functools.lru_cache(1024)
def _names(cls: type) -> tuple[str, ...]:
    return tuple(catalogue.names_of_class(cls))


def why_not_intercepted(span: Span) -> str | None:
    """``None`` for a method that passes the work on to estimators."""
    cls: Any = type(span.subject)
    is_function = span.subject is None
    names = (span.method,) * (span.method in catalogue.FAMILY_OF) if is_function else _names(cls)
    if not names or not (is_function or span.method in catalogue.METHODS[names[0]]):
        is_composite = bool(span.children) and any(row[1] not in ("__call__", "") for row in span.children)
        return None if is_composite else "this method is not accelerated" if names else NOT_ACCELERATED
    if not (state.is_active(names[0]) or state.drop_in_names(span.subject)):
        return NOT_PATCHED
    return None if span.children else "as a step of another estimator or function, it stays stock"


def _is_taken(call: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    from sklearnex_uxl.dispatch.explain import explain_call

    with suppress(Exception):  # stock has not validated these parameters together
        return explain_call(state.Patching(), call.override, args, kwargs).backend != STOCK
    return False


def _choices(subject: Any, given: dict[str, Any], reason: str) -> Iterator[tuple[str, Any]]:
    """Each changed parameter's default, and then the other values of those that the reason mentions."""
    from sklearnex_uxl.stock.validation import named_options

    defaults = {name: each.default for name, each in inspect.signature(subject).parameters.items()}
    changed = [name for name in given if name in defaults and given[name] is not defaults[name]]
    yield from ((name, defaults[name]) for name in changed if defaults[name] is not inspect.Parameter.empty)
    for name, value in given.items():
        if isinstance(value, str) and (value in reason or name in reason):
            yield from ((name, option) for option in named_options(subject, name))


def _changes(call: Any, reason: str) -> Iterator[tuple[str, tuple[Any, ...], dict[str, Any]]]:
    args, kwargs, override, model = call.args, call.kwargs, call.override, call.estimator
    if model is None:
        for name, value in _choices(override.subject, kwargs, reason):
            yield f"{name}={value!r}", args, {**kwargs, name: value}
    else:
        for name, value in _choices(override.subject, vars(model), reason):
            vars(other := copy.copy(model))[name] = value
            yield f"{name}={value!r}", (other, *args[1:]), kwargs
    place = override.data + override.is_method
    if place < len(args) and len(shape := getattr(args[place], "shape", ())) == 2:
        dense = np.broadcast_to(0.0, shape)
        yield "a dense float64 array", (*args[:place], dense, *args[place + 1 :]), kwargs


def _by_trying(call: Any, reason: str) -> str | None:
    if (backend := call.settings.backend) != "auto":
        with settings.changed({"backend": "auto"}):
            if _is_taken(call, call.args, call.kwargs):
                return f"It would be accelerated with the backend setting at 'auto', not {backend!r}."
    if _is_taken(call, call.args, call.kwargs):  # so the reason lies in the values
        return None
    found = (change for change, args, kwargs in _changes(call, reason) if _is_taken(call, args, kwargs))
    return next((f"It would be accelerated with {change}." for change in found), None)


def for_call(span: Span, row: Row) -> str | None:
    if span.call is not None and not span.call.data.is_collection:
        return _by_trying(span.call, row[4] or "")
    has_processes = span.side is not None and span.side.is_remote
    return _WORKERS if has_processes else None


def for_row(row: Row, calls: int) -> str | None:
    if row[4] == NOT_PATCHED:
        return PATCH
    is_small = "too small" in (row[4] or "") and not row[1].startswith("fit")
    return _IN_BATCHES if is_small and calls >= _MANY_CALLS else None
