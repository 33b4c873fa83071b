"""Where a call would run, without running it."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from sklearnex_uxl.data.chunks import is_collection
from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.dispatch.explain import explain_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.profile import Record
from sklearnex_uxl.patching import catalogue, families, state
from sklearnex_uxl.patching.wrappers import function_of
from sklearnex_uxl.plugin.drop_ins import Wrapper
from sklearnex_uxl.stock.decorators import holders, innermost


def _unreached(estimator: Any, override: Override, method: str) -> str | None:
    """Why a call may never come to the override. A wrapper that says what it wraps is taken to call it."""
    for name in dict.fromkeys((method, override.method)):
        stock = [each for each in holders(type(estimator), name) if each.__module__.startswith("sklearn.")]
        if stock and (found := innermost(vars(stock[0])[name])) is None:
            return f"{stock[0].__name__}.{name} has been replaced"
    if not stock or found is not function_of(override):
        return f"{type(estimator).__name__}.{method} is not accelerated"
    return None


def _decided(override: Override, estimator: Any, X: Any, y: Any) -> Record:
    takes_y = "y" in inspect.signature(override.check).parameters or (
        y is not None and not override.is_method
    )
    args = (*[estimator] * override.is_method, X, *[y] * takes_y)
    return explain_call(state.Patching(), override, args)


def explain(estimator: Any, X: Any, y: Any = None, method: str = "fit") -> Record:
    """Say where a call would run under the current settings, once patched, and why.

    Nothing is fitted or changed, and the values in X are not read. So a call can still turn to stock
    when it runs, on NaN for example.

    Parameters
    ----------
    estimator : estimator or function
        For a function, X and y are its first two arguments, and `method` is ignored.
    X, y : array-like
        The call's data.
    method : str, default="fit"
        The method to ask about.

    Returns
    -------
    record
        As in :func:`profile`, with ``seconds`` of zero.
    """
    if isinstance(estimator, type):
        raise TypeError(f"explain takes an instance, such as {estimator.__name__}(), not a class")
    estimator = estimator.__wrapped__ if isinstance(estimator, Wrapper) else estimator
    is_function = inspect.isfunction(estimator)
    label = estimator.__name__ if is_function else type(estimator).__name__
    method = "__call__" if is_function else method
    if not hasattr(estimator, method):
        valid = [
            name for name, _ in inspect.getmembers(type(estimator), inspect.isfunction) if name[0] != "_"
        ]
        raise ValueError(f"{label} has no method {method!r}. The valid methods are: {', '.join(valid)}.")
    reason = f"{label if is_function else f'{label}.{method}'} is not accelerated"
    for name in catalogue.names_for(estimator):
        if why := families.problem(name):
            reason = why
            break
        for override in families.load(catalogue.FAMILY_OF[name]).overrides:
            # On a collection an entry method is distributed itself. Otherwise the method that it calls is.
            if is_collection(X) and not is_function:
                is_reached = method == override.method
            else:
                is_reached = method in (override.method, *override.entry_methods) and not override.is_entry
            if override.name != name or not is_reached:
                continue
            if not is_function and (why := _unreached(estimator, override, method)):
                reason = why
                continue
            return replace(_decided(override, estimator, X, y), method=method)
    return Record(label, method, registry.STOCK, registry.HOST, 0.0, reason)
