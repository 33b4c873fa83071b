"""Notices that a program has replaced one of the functions, classes or constants that a method uses."""

from __future__ import annotations

from collections.abc import Mapping
from types import FunctionType, ModuleType
from typing import Any

from sklearnex_uxl.stock.decorators import find, holders, is_ours, layers, origin
from sklearnex_uxl.stock.fingerprints.source import digest


def _name(layer: Any) -> str:
    """Only what the object is counts, since a wrapper copies the name of what it wraps."""
    kind = type(layer)
    if kind is FunctionType:
        return origin(layer) or "a function"
    if kind in (bool, int, float, str):
        return repr(layer)
    if issubclass(kind, ModuleType):
        return layer.__name__
    if issubclass(kind, type):
        return f"{layer.__module__}.{layer.__qualname__}"
    if kind.__name__ in ("builtin_function_or_method", "cython_function_or_method", "fused_cython_function"):
        return f"compiled {layer.__name__}"
    return kind.__name__


def describe(value: Any) -> str:
    """A digest of what a value is, with all of its decorators but ours."""
    return digest(" ".join(_name(layer) for layer in layers(value) if not is_ours(layer)).encode())


def namespace_of(owner: Any, name: str) -> Mapping[str, Any]:
    return owner if isinstance(owner, dict) else next(map(vars, holders(owner, name)), {})


class Snapshot:
    """The objects at some bindings, of which `replaced` names the first that is not as known."""

    def __init__(self, bindings: list[tuple[str, str]]) -> None:
        self.replaced: str | None = None
        self._places: list[tuple[Mapping[str, Any], str, Any]] = []
        bases: dict[type, None] = {}
        for binding, expected in bindings:
            try:
                owner, name = find(f"sklearn.{binding}")
                value = (namespace := namespace_of(owner, name))[name]
            except (AttributeError, KeyError):
                namespace, name, value, expected = {}, "", None, ""  # never current
            else:
                if isinstance(owner, type):
                    bases.update(dict.fromkeys(owner.__mro__[: owner.__mro__.index(holders(owner, name)[0])]))
            self._places.append((namespace, name, value))
            if self.replaced is None and describe(value) != expected:
                self.replaced = binding.partition(":")[2]
        inner = (layer for _, _, value in self._places for layer in layers(value))
        self._codes = list({each: each.__code__ for each in inner if type(each) is FunctionType}.items())
        # A class that grows may now hide a method that it inherited.
        self._classes = list(map(vars, bases))
        self._sizes = list(map(len, self._classes))

    def is_current(self) -> bool:
        """It runs on each call. Objects are compared by identity, since a proxy equals what it wraps."""
        try:
            for namespace, name, value in self._places:
                if namespace[name] is not value:
                    return False
        except KeyError:
            return False
        for function, code in self._codes:
            if function.__code__ is not code:
                return False
        return not self._classes or list(map(len, self._classes)) == self._sizes
