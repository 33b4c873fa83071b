"""Where a call would run, without running it."""

from __future__ import annotations

import inspect
from dataclasses import astuple, dataclass, field, replace
from typing import Any

from sklearnex_uxl.data.chunks import is_collection
from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.dispatch.explain import explain_call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.profile import Record
from sklearnex_uxl.patching import catalogue, families, state
from sklearnex_uxl.patching.wrappers import function_of
from sklearnex_uxl.plugin import composites
from sklearnex_uxl.plugin.drop_ins import Wrapper
from sklearnex_uxl.stock.decorators import holders, innermost


@dataclass(frozen=True, slots=True)
class Explanation(Record):
    """That of a pipeline, a search or an ensemble. `steps` has a record for each part, by its name."""

    steps: dict[str, Record] = field(default_factory=dict, hash=False)

    def __str__(self) -> str:
        lines = (f"{name}: {step}".replace("\n", "\n  ") for name, step in self.steps.items())
        return "\n  ".join([Record.__str__(self), *lines])


def _unreached(estimator: Any, override: Override, method: str) -> str | None:
    """Why a call may never come to the override. A wrapper that says what it wraps is taken to call it."""
    for name in dict.fromkeys((method, override.method)):
        stock = [each for each in holders(type(estimator), name) if each.__module__.startswith("sklearn.")]
        if stock and (found := innermost(vars(stock[0])[name])) is None:
            return f"{stock[0].__name__}.{name} has been replaced"
    if not stock or found is not function_of(override):
        return f"{type(estimator).__name__}.{method} is not accelerated"
    return None


def defaults(function: Any) -> dict[str, Any]:
    """Of the parameters that are given by name alone."""
    parameters = inspect.signature(function).parameters.values()
    return {
        each.name: each.default
        for each in parameters
        if each.kind is each.KEYWORD_ONLY and each.default is not each.empty
    }


def _decided(override: Override, estimator: Any, X: Any, y: Any) -> Record:
    takes_y = "y" in inspect.signature(override.check).parameters or (
        y is not None and not override.is_method
    )
    args = (*[estimator] * override.is_method, X, *[y] * takes_y)
    return explain_call(state.Patching(), override, args, {} if override.is_method else defaults(estimator))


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
        As in :func:`profile`, with ``seconds`` of zero. For a pipeline, a search or an ensemble, ``steps``
        has such a record for each part, and ``backend`` is that of the last part that is accelerated.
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
    own = _alone(estimator, X, y, label, method)
    if is_function or (own.backend != registry.STOCK and label not in catalogue.AUXILIARY):
        return own
    steps: dict[str, Record] = {}
    for step in composites.steps(estimator, X, method):
        if hasattr(step.estimator, "get_params") and hasattr(step.estimator, step.method):
            found = explain(step.estimator, step.X, y, step.method)
            # Of a search's candidates, those that fare alike are listed once.
            if not hasattr(estimator, "param_grid") or found not in steps.values():
                steps[step.name] = found
    if not steps:
        return own
    is_covered = not catalogue.AUXILIARY.issuperset(catalogue.names_for(estimator))  # and has its own reason
    if not is_covered and (taken := [step for step in steps.values() if step.backend != registry.STOCK]):
        own = replace(own, backend=taken[-1].backend, device=taken[-1].device, reason=None)
    elif not catalogue.names_for(estimator):
        own = replace(own, reason="none of its parts would be accelerated")
    return Explanation(*astuple(own), steps)  # type: ignore[call-arg]


def _begins_with_fit(estimator: Any, method: str) -> bool:
    function = innermost(inspect.getattr_static(estimator, method))
    return function is not None and "fit" in inspect.unwrap(function).__code__.co_names


def _alone(estimator: Any, X: Any, y: Any, label: str, method: str) -> Record:
    is_function = method == "__call__"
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
    if method in ("fit_transform", "fit_predict") and _begins_with_fit(estimator, method):
        found = _alone(estimator, X, y, label, "fit")
        if found.reason != f"{label}.fit is not accelerated":
            return replace(found, method=method)
        if any("transform" in catalogue.METHODS[name] for name in catalogue.names_for(estimator)):
            reason = "only its transform is accelerated, and that can be judged once it is fitted"
    return Record(label, method, registry.STOCK, registry.HOST, 0.0, reason)
