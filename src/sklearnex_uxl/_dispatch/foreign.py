"""A call on another library's arrays: it runs where they live if it can, and else on host copies.

Estimators never see those arrays. They get NumPy arrays, or X as a `Resident`, and a model whose attributes
are NumPy. What they return is then carried back to X's home.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import get_tags

from sklearnex_uxl._dispatch import registry, settings
from sklearnex_uxl._operations import queues
from sklearnex_uxl._operations.resident import Home, NeedsHost, Resident, is_foreign
from sklearnex_uxl._stock import namespaces

# The home of the X that the running call was given.
VISITED: ContextVar[Home | None] = ContextVar("sklearnex_uxl_home", default=None)

# Runs a call, given the estimator or None, and all its arguments, the estimator included.
Attempt = Callable[[Any, tuple[Any, ...], dict[str, Any]], Any]


@contextlib.contextmanager
def _visiting(home: Home) -> Iterator[None]:
    token = VISITED.set(home)
    try:
        yield
    finally:
        VISITED.reset(token)


def _on_host(value: Any) -> Any:
    if isinstance(value, Resident):
        return value.home.hand_out(value.array)
    return Home.of(value).hand_out(value) if is_foreign(value) else value


def _carried(value: Any, home: Home) -> Any:
    if isinstance(value, Resident):
        return value.array
    if type(value) in (tuple, list):
        return type(value)(_carried(each, home) for each in value)
    if isinstance(value, np.ndarray) and value.dtype.kind in "fiub" and hasattr(home.xp, value.dtype.name):
        return value if queues.would_round(home.handle, value.dtype) else home.take_in(value)
    return value


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


class _Visit:
    def __init__(
        self, estimator: Any, method: str, X: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        self.estimator, self.method, self.X, self.args, self.kwargs = estimator, method, X, args, kwargs
        self.home, self.chosen = Home.of(X), settings.current()
        self.dispatching = sklearn.get_config()["array_api_dispatch"]
        self.fitting = estimator is not None and "fit" in method
        self.on_host = self.home.name == registry.HOST

    def may_stay(self) -> bool:
        if self.on_host:
            return registry.takes_residents(self.chosen.backend) and self.chosen.target_offload == "auto"
        return (
            self.chosen.target_offload == "auto"
            or registry.find(self.chosen.target_offload) == self.home.name
        )

    def stock_stays(self) -> bool:
        """Whether stock computes where X lives, which then beats copying X to the host."""
        if not self.dispatching or self.on_host or self.chosen.target_offload != "auto":
            return False
        prefers_kernels = self.chosen.allow_fallback_to_host and self.chosen.policy == "always"
        return not prefers_kernels and (self.estimator is None or get_tags(self.estimator).array_api_support)

    def run(self, attempt: Attempt, X: Any) -> Any:
        """One attempt, on a stand-in, so that the estimator is unchanged if it needs the host."""
        given = self.estimator
        model = copy.copy(given) if given is not None else None
        if model is not None:
            vars(model).update({name: _on_host(value) for name, value in vars(given).items()})

        def convert(value: Any) -> Any:
            return model if value is given else X if value is self.X else _on_host(value)

        args, kwargs = (
            tuple(map(convert, self.args)),
            {key: convert(value) for key, value in self.kwargs.items()},
        )
        # With no way back to the host, there is nothing for a small call to be slower than.
        changes = {} if self.chosen.allow_fallback_to_host or self.on_host else {"policy": "always"}
        if isinstance(X, Resident) and queues.is_sycl(self.home.name):  # stock cannot read dpnp's arrays
            changes = {"policy": "always"}
        with (
            _visiting(self.home),
            namespaces.dispatch_suspended(),
            settings.changed(changes),
        ):
            result = attempt(model, args, kwargs)
        if self.fitting:
            self._adopt(model)
        if result is model and model is not None:
            return given
        # Without array_api_dispatch, stock answers a tensor in host memory with NumPy.
        return _on_host(result) if self.on_host and not self.dispatching else _carried(result, self.home)

    def _adopt(self, model: Any) -> None:
        kept = vars(self.estimator)
        found = {name: _on_host(value) for name, value in vars(model).items()}
        found.update({name: kept[name] for name in self.estimator.get_params(deep=False) if name in kept})
        if self.dispatching:
            found.update(namespaces.scalars_as_arrays(self.estimator, found))
            found.update(
                {
                    name: _carried(value, self.home)
                    for name, value in found.items()
                    if _is_fitted_attribute(name)
                }
            )
        kept.clear()
        kept.update(found)

    def require_one_home(self) -> None:
        if self.dispatching and self.estimator is not None and not self.fitting and self.method != "explain":
            arrays = (
                name
                for name, value in vars(self.estimator).items()
                if _is_fitted_attribute(name) and _holds_floats(value)
            )
            if name := next(arrays, None):
                namespaces.require_same(self.X, self.estimator, name, self.method)


def _holds_floats(value: Any) -> bool:
    return is_foreign(value) or (isinstance(value, np.ndarray) and value.dtype.kind == "f")


def visit(
    attempt: Attempt, estimator: Any, method: str, X: Any, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """Make the call `attempt`, whose data X is an array of another library."""
    if VISITED.get() is not None or getattr(X, "requires_grad", False):
        return attempt(estimator, args, kwargs)
    plan, why = _Visit(estimator, method, X, args, kwargs), "target_offload names another device"
    queues.require_one_queue(X, (*args, *kwargs.values()))
    plan.require_one_home()
    if plan.may_stay():
        try:
            return plan.run(attempt, Resident(X, plan.home))
        except NeedsHost as refusal:
            why = str(refusal)
    if plan.stock_stays():
        with _visiting(plan.home):
            return attempt(estimator, args, kwargs)
    if not plan.on_host and not plan.chosen.allow_fallback_to_host:
        raise RuntimeError(
            f"allow_fallback_to_host is off, and {method} would copy X from {plan.home.name}: {why}"
        )
    plan.home.left_because = why if queues.is_sycl(plan.home.name) else None
    return plan.run(attempt, plan.home.hand_out(X))
