"""The functions of scikit-learn's that we intercept, and what each call of one does."""

from __future__ import annotations

import functools
import sys
from typing import Any

from numpy import ndarray

from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.dispatch.pipeline import Patching, intercept, through_seam
from sklearnex_uxl.dispatch.quick_exit import too_small
from sklearnex_uxl.dispatch.workers import CALLED_BY_STOCK
from sklearnex_uxl.operations.contract import CURRENT_CALL
from sklearnex_uxl.patching.hooks import Function
from sklearnex_uxl.stock.decorators import find, layers, origin, stock_function
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.thread_variable import ThreadVariable

# Our own wrapper of a function, while it runs.
CALLED_DROP_IN: ThreadVariable[Any] = ThreadVariable(None)


def place_of(part: Override | Seam) -> tuple[Any, str]:
    """The class or module, and the attribute. A seam that this release lacks may raise."""
    if isinstance(part, Seam):
        return find(part.target)
    if isinstance(part.subject, type):
        return part.subject, part.method
    return sys.modules[part.subject.__module__], part.name


@functools.cache
def function_of(part: Override | Seam) -> Any:
    """Stock's function, or ``None`` if this release has none."""
    try:
        owner, attribute = place_of(part)
    except (ImportError, AttributeError):
        return None
    value = vars(owner).get(attribute)
    homes = owner, sys.modules.get(getattr(value, "__module__", ""))  # a module may import a compiled step
    is_compiled = not all(getattr(home, "__file__", ".py").endswith((".py", ".pyc")) for home in homes)
    return value if isinstance(part, Seam) and is_compiled else stock_function(owner, attribute)


class Site:
    """A hooked function. It acts for the `parts` listed at the time.

    The hook lies beneath every decorator, so scikit-learn's keep validating parameters and wrapping output.
    """

    def __init__(self, first: Override | Seam, patching: Patching) -> None:
        self.parts: dict[Any, Any] = {}
        self._by_class: dict[type, Override | None] = {}
        self.target, self._patching = function_of(first), patching
        if isinstance(first, Override):
            self.handling = self._method_wrapper if first.is_method else self._function_wrapper
        else:
            self.handling = self._seam_wrapper
            if origin(layers(self.target)[-1]) is None:
                self.target = place_of(first)

    def act_for(self, parts: dict[Any, Any]) -> None:
        if parts != self.parts:
            for key in self.parts.keys() - parts.keys():
                del self.parts[key]
            self.parts.update(parts)
            self._by_class.clear()

    def _override_of(self, cls: type) -> Override | None:
        base = next((each for each in cls.__mro__ if each in self.parts), None)
        found = self.parts.get(base)
        if cls.__module__.startswith("sklearn."):  # a program may make classes without end
            found = None if found is None or base is found.base else found
            self._by_class[cls] = found
        return found

    def _method_wrapper(self, original: Function) -> Function:
        by_class, patching = self._by_class, self._patching

        @uncounted
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            cls = type(args[0])
            if (override := by_class[cls] if cls in by_class else self._override_of(cls)) is not None:
                X = args[1] if len(args) > 1 else kwargs.get("X")
                if not (type(X) is ndarray if override.is_entry else too_small(override, args[0], X, kwargs)):
                    return intercept(patching, override, original, args, kwargs)
            return original(*args, **kwargs)

        return wrapper

    def _function_wrapper(self, original: Function) -> Function:
        parts, patching = self.parts, self._patching

        @uncounted
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            is_users = CURRENT_CALL.get() is None and not CALLED_BY_STOCK.get()
            for subject, override in tuple(parts.items()):
                is_covered = subject is override.subject or subject is CALLED_DROP_IN.get()
                if is_covered and (
                    not too_small(override, None, args[0], kwargs) if override.auxiliary else is_users
                ):
                    return intercept(patching, override, original, args, kwargs)
            return original(*args, **kwargs)

        return wrapper

    def _seam_wrapper(self, original: Function) -> Function:
        parts = self.parts

        @uncounted
        def wrapper(*args: Any, **kwargs: Any) -> Any:
            call = CURRENT_CALL.get()
            if call is not None and call.refusal is None and call.override and not call.suspends_patching:
                for seam in call.override.seams:
                    if seam in parts:
                        return through_seam(call, seam, original, args, kwargs)
            return original(*args, **kwargs)

        return wrapper
