"""Putting a wrapper in the place of one of scikit-learn's functions, and taking it out again."""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from numpy import ndarray

from sklearnex_uxl._dispatch import blank, foreign, registry, settings
from sklearnex_uxl._dispatch.call import intercept, is_unwatched, through_seam
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._operations.chunks import is_collection
from sklearnex_uxl._operations.contract import CURRENT_CALL
from sklearnex_uxl._operations.resident import is_foreign
from sklearnex_uxl._stock.decorators import inner_slot

Function = Callable[..., Any]


class Place(NamedTuple):
    """An attribute of the class or module that defines it."""

    owner: Any
    attribute: str


def _defining(owner: Any, attribute: str) -> Place:
    for holder in owner.__mro__ if isinstance(owner, type) else [owner]:
        if attribute in vars(holder):
            return Place(holder, attribute)
    raise AttributeError(f"{owner.__name__} has no {attribute}")


def place_of(part: Override | Seam) -> Place:
    if isinstance(part, Seam):
        module, _, path = part.target.partition(":")
        *classes, attribute = path.split(".")
        return _defining(functools.reduce(getattr, classes, importlib.import_module(module)), attribute)
    if isinstance(part.subject, type):
        return _defining(part.subject, part.method)
    return _defining(sys.modules[part.subject.__module__], part.name)


def reaches(estimator: Any, override: Override) -> bool:
    """False for one of scikit-learn's subclasses that has a method of its own instead."""
    owner = _defining(type(estimator), override.method).owner
    return owner is place_of(override).owner or not owner.__module__.startswith("sklearn.")


def mismatch(part: Override | Seam) -> str | None:
    """Why the installed scikit-learn's function is not the one that `part` was written for."""
    label = part.target.partition(":")[2] if isinstance(part, Seam) else f"{part.name}.{part.method}"
    try:
        place = place_of(part)
        function = getattr(place.owner, place.attribute)
        stock = list(inspect.signature(getattr(function, "__func__", function)).parameters)
    except (ImportError, AttributeError, TypeError, ValueError):
        return f"this scikit-learn has no {label}"
    ours = list(
        inspect.signature(part.replacement if isinstance(part, Seam) else part.check).parameters.values()
    )
    if stock[:1] == ["self"]:
        stock, ours = stock[1:], ours[1:]
    kept = [p.name for p in ours if p.name in stock or (p.default is p.empty and p.kind != p.VAR_KEYWORD)]
    return None if kept == stock else f"this scikit-learn changed the parameters of {label}"


def rebind_imports(old: Function, new: Function) -> None:
    """Follow a function into the scikit-learn modules that imported it by name."""
    for name, module in list(sys.modules.items()):
        if name.startswith("sklearn.") and getattr(module, "__dict__", {}).get(old.__name__) is old:
            setattr(module, old.__name__, new)


def _called_by_stock(decorators: int) -> bool:
    """Whether scikit-learn's own code made the call that reached a function's wrapper.

    Such a call stays stock and unrecorded, as does one inside an intercepted call: its last bits may settle
    an estimator's ties. Only the caller's frame can tell, since most estimators have no wrapper to leave a
    mark, and some call from threads of their own.
    """
    try:
        module = str(sys._getframe(decorators + 2).f_globals.get("__name__"))
    except ValueError:
        return False
    return module.startswith("sklearn.") and ".tests." not in module


def is_chunked(X: Any) -> bool:
    """Whether a call on X is distributed. Asking for stock by name lets stock gather a collection."""
    return is_collection(X) and settings.current().backend != registry.STOCK


def _visit(
    override: Override,
    estimator: Any,
    original: Function,
    X: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    def attempt(model: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return (
            original(*args, **kwargs)
            if override.relays
            else intercept(override, model, blank.stock_for(override, original), args, kwargs)
        )

    return foreign.visit(attempt, estimator, override.method, X, args, kwargs)


class Site:
    """A wrapped place. The wrapper acts for the `parts` listed at the time, and is inert without any.

    An override goes beneath scikit-learn's decorators, so they keep validating parameters and wrapping
    output, and a decorated function is covered even where it was imported before the patch.
    """

    def __init__(self, place: Place, first: Override | Seam) -> None:
        self.parts: dict[Any, Any] = {}
        self._holder, self._attribute = place
        decorators = 0
        while isinstance(first, Override) and (slot := inner_slot(self._held())):
            self._holder, self._attribute = slot
            decorators += 1
        self._original = self._held()
        binder = type(self._original) if isinstance(self._original, staticmethod | classmethod) else None
        function = self._original.__func__ if binder else self._original
        if isinstance(first, Seam):
            wrapper = self._seam_wrapper(function)
        elif isinstance(first.subject, type):
            wrapper = self._method_wrapper(function)
        else:
            wrapper = self._function_wrapper(function, decorators)
        wrapper = functools.wraps(function)(wrapper)
        self._wrapper: Any = binder(wrapper) if binder else wrapper
        self._swap(self._original, self._wrapper)

    def remove(self) -> None:
        self.parts.clear()
        self._swap(self._wrapper, self._original)

    def _held(self) -> Any:
        return (
            vars(self._holder)[self._attribute]
            if isinstance(self._holder, type)
            else getattr(self._holder, self._attribute)
        )

    def _swap(self, old: Any, new: Any) -> None:
        # Another library may have wrapped ours since. Its wrapper stays, and ours is inert beneath it.
        if self._held() is old:
            setattr(self._holder, self._attribute, new)
        if isinstance(self._holder, ModuleType) and isinstance(old, FunctionType):
            rebind_imports(old, new)

    def _method_wrapper(self, original: Function) -> Function:
        parts = self.parts

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            estimator = args[0] if args else None
            for cls in type(estimator).__mro__:
                if (override := parts.get(cls)) is not None:
                    X = args[1] if len(args) > 1 else kwargs.get("X")
                    if override.hopeless and override.hopeless(X, kwargs) and is_unwatched():
                        break
                    if type(X) is not ndarray:
                        if type(X) in blank.STAND_INS and not override.relays:
                            return intercept(
                                override, estimator, *blank.passed_on(override, original, X, args, kwargs)
                            )
                        if is_foreign(X) and not override.only_chunked:
                            return _visit(override, estimator, original, X, args, kwargs)
                        if is_chunked(X := kwargs.get("X_test") if X is None else X):
                            from sklearnex_uxl._dispatch.chunked import distribute

                            return distribute(override, estimator, original, X, args, kwargs)
                    if override.relays:
                        break
                    return intercept(override, estimator, original, args, kwargs)
            return original(*args, **kwargs)

        return wrapper

    def _function_wrapper(self, original: Function, decorators: int) -> Function:
        parts, signature = self.parts, inspect.signature(original)
        takes_matrix = next(iter(signature.parameters)) == "X"

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            if CURRENT_CALL.get() is None and not _called_by_stock(decorators):
                for override in tuple(parts.values()):
                    if takes_matrix and is_foreign(X := args[0] if args else kwargs.get("X")):
                        return _visit(override, None, original, X, args, kwargs)
                    return intercept(override, None, original, args, kwargs)
            return original(*args, **kwargs)

        # Stock works this out on every call, to validate it. Having it ready pays for a declined call.
        vars(wrapper)["__signature__"] = signature
        return wrapper

    def _seam_wrapper(self, original: Function) -> Function:
        parts = self.parts

        def wrapper(*args: Any, **kwargs: Any) -> Any:
            call = CURRENT_CALL.get()
            if call is not None and call.reason is None:
                for seam in call.override.seams:
                    if seam in parts:
                        if seam.takes_data and blank.is_lent(call):
                            return blank.through_seam(call, seam, args, kwargs)
                        return through_seam(seam, original, args, kwargs)
            return original(*args, **kwargs)

        return wrapper
