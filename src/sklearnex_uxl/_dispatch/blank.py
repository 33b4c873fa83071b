"""Runs stock's method for data on a device: it validates a blank matrix, and the seams get the real one.

The blank's pages are never written, so they take no memory.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from sklearnex_uxl._dispatch import registry
from sklearnex_uxl._dispatch.override import Override, Seam
from sklearnex_uxl._operations.contract import CURRENT_CALL, Declined
from sklearnex_uxl._operations.neighbours import require_finite
from sklearnex_uxl._operations.queues import would_round
from sklearnex_uxl._operations.resident import NeedsHost, Resident

Arguments = tuple[tuple[Any, ...], dict[str, Any]]


class BlindOverride(Override):
    """Stock's method needs none of the values of X, and passes it whole to a seam or another method."""


class Blank(np.ndarray):
    resident: Resident


STAND_INS = (Blank, Resident)


def _swapped(
    args: tuple[Any, ...], kwargs: dict[str, Any], is_old: Callable[[Any], bool], new: Any
) -> Arguments:
    return (
        tuple(new if is_old(value) else value for value in args),
        {key: new if is_old(value) else value for key, value in kwargs.items()},
    )


def _is_stocks_alone(model: Any, override: Override) -> bool:
    """Whether no code of the user's, in a subclass, on the instance or as a callback, could see the blank."""
    own = (name for name, value in vars(model).items() if callable(value) and hasattr(type(model), name))
    return type(model) is override.subject and not any(own) and not hasattr(model, "_skl_callbacks")


def stock_for(override: Override, original: Callable[..., Any]) -> Callable[..., Any]:
    """`original`, able to take a `Resident` if the override allows that."""
    if not isinstance(override, BlindOverride):
        return original

    def on_blank(*args: Any, **kwargs: Any) -> Any:
        call, model, X = CURRENT_CALL.get(), args[0], args[1] if len(args) > 1 else kwargs.get("X")
        if not isinstance(X, Resident):
            return original(*args, **kwargs)
        if call.reason is not None or not _is_stocks_alone(model, override):
            raise NeedsHost(call.reason or "a subclass's methods, or callbacks, may read X")
        # In the dtype that validation wants, so that it passes the blank on as it is.
        dtype = np.float32 if X.dtype == call.task.dtype == "float32" else np.float64
        blank = np.zeros(X.shape, dtype).view(Blank)
        blank.resident = X
        args, kwargs = _swapped(args, kwargs, lambda value: value is X, blank)
        random = check_random_state(getattr(model, "random_state", 0))
        before = random.get_state(legacy=False)
        try:
            call.state[__name__] = blank, X.astype(dtype, copy=False)
            require_finite(call.state[__name__][1])
            result = original(*args, **kwargs)
            if call.backend == registry.STOCK:
                raise Declined("stock did not reach the step that is accelerated")
        except Declined as refusal:
            random.set_state(before)
            raise NeedsHost(str(refusal)) from refusal
        return result

    return on_blank


def passed_on(
    override: Override,
    original: Callable[..., Any],
    X: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]:
    """Stock's method and its arguments, for a call that stock made with either stand-in."""
    resident = X.resident if isinstance(X, Blank) else X
    return stock_for(override, original), *_swapped(args, kwargs, lambda value: value is X, resident)


def is_lent(call: Any) -> bool:
    return __name__ in call.state


def through_seam(call: Any, seam: Seam, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """A refusal ends the attempt, since stock's own step would read the blank."""
    blank, X = call.state[__name__]

    def is_blank(value: Any) -> bool:
        return isinstance(value, np.ndarray) and value.__array_interface__ == blank.__array_interface__

    if not any(map(is_blank, values := (*args, *kwargs.values()))):
        # L-BFGS converts float32. This can go when 1.9 is the oldest release that is supported.
        copies = [value for value in values if isinstance(value, np.ndarray) and value.shape == X.shape]
        if len(copies) != 1 or copies[0].any() or would_round(X.home.handle, copies[0].dtype):
            raise NeedsHost
        blank, X = call.state[__name__] = copies[0], X.astype(copies[0].dtype, copy=False)
    args, kwargs = _swapped(args, kwargs, is_blank, X)
    return seam.replacement(*args, **kwargs)
