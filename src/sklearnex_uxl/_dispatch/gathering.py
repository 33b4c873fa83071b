"""Keeps stock's code from gathering a Dask collection unannounced, in programs that import Dask."""

from __future__ import annotations

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

from sklearnex_uxl._dispatch import registry, settings
from sklearnex_uxl._dispatch.sites import rebind_imports
from sklearnex_uxl._operations.chunks import is_collection
from sklearnex_uxl._stock import gathering as stock

Function = Callable[..., Any]

# By module and name: stock's function, and ours.
_installed: dict[tuple[str, str], tuple[Function, Function]] = {}


def _announce(estimator: Any) -> None:
    chosen = settings.current()
    if chosen.backend == registry.STOCK:
        return
    name = estimator if isinstance(estimator, str | None) else type(estimator).__name__
    message = (
        f"{name or 'This call'} cannot be distributed, so scikit-learn gathers the whole Dask collection "
        "into this process. If that is meant, pass the result of compute()."
    )
    if chosen.strict:
        raise RuntimeError(f"strict is set, and {message}")
    warnings.warn(message, UserWarning, stacklevel=3)


def _announcing(original: Function) -> Function:
    def wrapper(array: Any, *args: Any, **options: Any) -> Any:
        # A metric's vectors are small beside X, and there is no other way to get that metric.
        if is_collection(array) and _installed and (array.ndim > 1 or options.get("estimator") is not None):
            _announce(options.get("estimator"))
        return original(array, *args, **options)

    return wrapper


def _leaving_frames(original: Function) -> Function:
    def wrapper(method: str, data_to_wrap: Any, *args: Any, **kwargs: Any) -> Any:
        # Each of its chunks has been through `set_output` already.
        if is_collection(data_to_wrap) and hasattr(data_to_wrap, "columns"):
            return data_to_wrap
        return original(method, data_to_wrap, *args, **kwargs)

    return wrapper


def _swap(place: tuple[str, str], old: Function, new: Function) -> None:
    if getattr(sys.modules[place[0]], place[1]) is old:
        rebind_imports(old, new)


def guard(enabled: bool) -> None:
    """Put the guards in place, or take them out."""
    for place, wrap in (stock.CONVERTS_INPUT, _announcing), (stock.WRAPS_OUTPUT, _leaving_frames):
        if not enabled and place in _installed:
            original, ours = _installed.pop(place)
            _swap(place, ours, original)
        elif enabled and place not in _installed and hasattr(sys.modules.get(place[0]), place[1]):
            original = getattr(sys.modules[place[0]], place[1])
            _installed[place] = original, functools.wraps(original)(wrap(original))
            _swap(place, *_installed[place])
