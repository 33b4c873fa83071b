"""Subclasses and wrappers of scikit-learn's estimators and functions that are accelerated with no patch."""

from __future__ import annotations

import copy
import functools
import inspect
import operator
from collections.abc import Callable
from multiprocessing import reduction
from numbers import Integral
from typing import Any, SupportsIndex

from joblib.externals.loky.backend import reduction as loky_reduction

from sklearnex_uxl.patching.wrappers import CALLED_DROP_IN
from sklearnex_uxl.stock.frames import uncounted


def _signature(function: Callable[..., Any], extras: dict[str, Any]) -> inspect.Signature:
    signature, keyword = inspect.signature(function), inspect.Parameter.KEYWORD_ONLY
    added = [inspect.Parameter(name, keyword, default=value) for name, value in extras.items()]
    return signature.replace(parameters=[*signature.parameters.values(), *added])


def _as_itself(model: Any) -> Any:
    return object.__new__, (type(model),), model.__getstate__()


def subclass(stock: Any, module: str, extras: dict[str, Any]) -> type:
    """With ``n_jobs``, and with `extras`, which change nothing. It is saved as `stock`."""
    if "n_jobs" not in inspect.signature(stock).parameters:
        extras = {**extras, "n_jobs": None}

    class DropIn(stock):  # type: ignore[misc]
        _parameter_constraints = {  # noqa: RUF012
            **{name: [Integral, None] if name == "n_jobs" else "no_validation" for name in extras},
            **stock._parameter_constraints,
        }

        @uncounted
        def __init__(self, /, *args: Any, **kwargs: Any) -> None:
            own = {name: kwargs.pop(name, default) for name, default in extras.items()}
            stock.__init__(self, *args, **kwargs)
            self.__dict__.update(own)

        def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
            if type(self) is not DropIn:  # the program's own subclass
                return _as_itself(self)
            plain = object.__new__(stock)
            vars(plain).update({name: value for name, value in vars(self).items() if name not in extras})
            return _as_itself(plain)

        def __copy__(self) -> Any:
            twin = object.__new__(type(self))
            twin.__dict__.update(vars(self))
            return twin

        def __deepcopy__(self, memo: dict[int, Any]) -> Any:
            twin = memo[id(self)] = object.__new__(type(self))
            twin.__dict__.update(copy.deepcopy(vars(self), memo))
            return twin

    DropIn.__init__.__signature__ = _signature(stock.__init__, extras)  # type: ignore[attr-defined]
    DropIn.__name__ = DropIn.__qualname__ = stock.__name__
    DropIn.__module__, DropIn.__doc__ = module, stock.__doc__
    # On its way to a worker it stays what it is, since a search sets its parameters there.
    loky_reduction.register(DropIn, _as_itself)
    reduction.register(DropIn, _as_itself)
    return DropIn


class Wrapper:
    """A function that takes the `extras` too, which change nothing. It is saved as stock's."""

    __wrapped__: Callable[..., Any]

    def __init__(self, stock: Callable[..., Any], module: str, extras: dict[str, Any]) -> None:
        functools.update_wrapper(self, stock, updated=())
        self.__module__, self._extras = module, extras

    @uncounted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        token = CALLED_DROP_IN.set(self)
        try:
            kept = {name: value for name, value in kwargs.items() if name not in self._extras}
            return self.__wrapped__(*args, **kept)
        finally:
            CALLED_DROP_IN.reset(token)

    def __reduce__(self) -> tuple[Any, ...]:
        return operator.itemgetter(0), ((self.__wrapped__,),)
