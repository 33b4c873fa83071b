"""Where a call would run, without running it."""

from __future__ import annotations

import inspect
from dataclasses import replace
from typing import Any

from sklearnex_uxl._dispatch import catalogue, families, foreign, registry
from sklearnex_uxl._dispatch.call import Call
from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._dispatch.profile import Record
from sklearnex_uxl._dispatch.sites import is_chunked, reaches
from sklearnex_uxl._operations.resident import is_foreign


def _decided(override: Override, estimator: Any, X: Any, y: Any) -> Record:
    takes_y = "y" in inspect.signature(override.check).parameters or (estimator is None and y is not None)

    def decide(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Record:
        call = Call(override, model)
        call.decide(args, kwargs)
        if call.reason is None:
            call.backend = call.candidates[0].backend
        return call.record(0.0)

    args = (*(() if estimator is None else (estimator,)), X, *((y,) if takes_y else ()))
    return (
        foreign.visit(decide, estimator, "explain", X, args, {})
        if is_foreign(X)
        else decide(estimator, args, {})
    )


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
        reason = families.problem(name) or reason
        for override in families.load(catalogue.FAMILY_OF[name]).overrides:
            if override.name != name or method not in (override.method, *override.serves):
                continue
            if not is_function and not reaches(estimator, override):
                continue
            if not is_function and is_chunked(X):
                from sklearnex_uxl._dispatch import chunked

                return replace(chunked.explain(override, estimator, method), method=method)
            if override.only_chunked:
                continue
            return replace(_decided(override, None if is_function else estimator, X, y), method=method)
    return Record(label, method, registry.STOCK, registry.HOST, 0.0, reason)
