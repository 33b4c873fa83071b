"""Stock's run of an accelerated call, on copies, with nothing of it reaching the program."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.data.host_input import HOST_INPUT
from sklearnex_uxl.data.spec import frame_library
from sklearnex_uxl.dispatch import profile, registry, settings
from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.dispatch.verification.gaps import fitted_state
from sklearnex_uxl.operations.contract import CURRENT_CALL

RESULT = "the result"
_AS_STOCK = settings.Settings(backend=registry.STOCK)._asdict()
_LIBRARIES = ("sklearn", "numpy", "scipy", "builtins")


def _parts(value: Any) -> Iterator[Any]:
    """A parameter, and what it holds."""
    yield value
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    for each in inner:
        if not isinstance(each, str | int | float):
            yield from _parts(each)


def _is_the_programs(value: Any) -> bool:
    if callable(value) or hasattr(value, "fit") or hasattr(value, "split"):
        owner = value if hasattr(value, "__qualname__") else type(value)
        return not str(getattr(owner, "__module__", None) or "builtins").startswith(_LIBRARIES)
    return False


def obstacle(call: Call) -> str | None:
    """Why stock cannot repeat the call unnoticed."""
    if call.data is not HOST_INPUT:
        return "the data is on a device, or in chunks"
    model, given = call.estimator, (call.args[call.override.is_method :], call.kwargs)
    parts = list(_parts((given, None if model is None else model.get_params(deep=False))))
    if any(isinstance(each, Iterator) for each in parts):
        return "an iterator can be read only once"
    if any(map(_is_the_programs, parts)) or getattr(model, "_skl_callbacks", None):
        return "stock would call the program's own code again"
    return None


def outcome(call: Call, model: Any, result: Any) -> dict[str, Any]:
    return ({} if result is model else {RESULT: result}) | (
        fitted_state(model) if call.override.mutates else {}
    )


def floats_of(X: Any) -> Any:
    """The values that are subject to rounding, to be changed in place, or ``None``."""
    values = getattr(X, "data", None) if issparse(X) else X
    return values if type(values) is np.ndarray and values.dtype.kind == "f" and values.size else None


def nudged(X: Any, random: np.random.Generator) -> Any:
    """With other last bits."""
    if frame_library(type(X)) == "pandas" and X.ndim == 2 and X.columns.is_unique:
        for name in X.columns:
            X[name] = nudged(X[name].to_numpy(copy=True), random) if X[name].dtype.kind in "iuf" else X[name]
        return X
    if getattr(getattr(X, "dtype", None), "kind", "") in ("i", "u"):
        X = X.astype(float)
    if (values := floats_of(X)) is not None:
        values *= 1 + np.finfo(values.dtype).eps * random.integers(-1, 2, values.shape, np.int8)
    return X


class _WhileMuted(type):
    def __subclasscheck__(cls, other: type) -> bool:
        return profile.is_muted()


class _OfTheRerun(Warning, metaclass=_WhileMuted):
    """A filter on it matches every warning in the thread of a rerun, and none in the others."""


@contextmanager
def _without_warnings() -> Iterator[None]:
    filters: Any = warnings.filters
    filters.insert(0, own := ("ignore", None, _OfTheRerun, None, 0))
    try:
        yield
    finally:
        with suppress(ValueError):
            filters.remove(own)


@contextmanager
def _unnoticed(draws: Any) -> Iterator[None]:
    """`draws` is the state of NumPy's generator that the accelerated call began with, if it drew from it."""
    with settings.changed(_AS_STOCK), profile.muted(), _without_warnings():
        (around := Call(None, None)).suspends_patching = True
        token, now = CURRENT_CALL.set(around), np.random.get_state()
        if draws is not None:
            np.random.set_state(draws)
        try:
            yield
        finally:
            CURRENT_CALL.reset(token)
            if draws is not None:
                np.random.set_state(now)


class Rerun:
    """Made before the accelerated call, which may change the estimator and its input."""

    def __init__(self, call: Call) -> None:
        self._call, self.draws = call, None
        self._given = self._copied(call.args, call.kwargs)
        self.X = call.override.data_argument(*self._given)

    def _copied(
        self, args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[tuple[Any, ...], dict[str, Any]]:
        override, memo = self._call.override, {}
        if override.is_method and not override.mutates:  # a query leaves the fitted parts alone
            memo[id(args[0])] = twin = copy.copy(args[0])
            generators = {
                name: own for name, own in vars(twin).items() if isinstance(own, np.random.RandomState)
            }
            vars(twin).update(copy.deepcopy(generators, memo))
        args, kwargs = copy.deepcopy((args, kwargs), memo)
        for model in _parts(args[0]) if override.mutates else args[: override.is_method]:
            if getattr(model, "verbose", False):
                model.verbose = type(model.verbose)(0)
        return args, kwargs

    def run(
        self, change: Callable[[Any], Any] | None = None, **parameters: Any
    ) -> tuple[dict[str, Any], float]:
        """Stock's outcome and seconds. `change` is made to the data first."""
        override, (args, kwargs) = self._call.override, self._copied(*self._given)
        model, place = args[0] if override.is_method else None, override.data + override.is_method
        if change is not None and place < len(args):
            args = *args[:place], change(args[place]), *args[place + 1 :]
        for name, value in parameters.items():
            setattr(model, name, value)
        with _unnoticed(self.draws):
            started = perf_counter()
            result = self._call.original(*args, **kwargs)
            seconds = perf_counter() - started
        return outcome(self._call, model, result), seconds
