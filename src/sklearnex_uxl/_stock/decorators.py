"""Where scikit-learn's decorators keep the function that they wrap."""

from __future__ import annotations

from typing import Any


def _is_available_if(value: Any) -> bool:
    return type(value).__name__ == "_AvailableIfDescriptor"


def inner_slot(function: Any) -> tuple[Any, str] | None:
    """The object and attribute through which a decorated function calls the one beneath it.

    ``available_if`` is a descriptor that holds it. ``_fit_context``, ``set_output`` and
    ``validate_params`` are closures, over the function or over such a descriptor.
    """
    if _is_available_if(function):
        return function, "fn"
    if (wrapped := getattr(function, "__wrapped__", None)) is None:
        return None
    for cell in getattr(function, "__closure__", None) or ():
        try:
            held = cell.cell_contents
        except ValueError:
            continue
        if held is wrapped:
            return cell, "cell_contents"
        if _is_available_if(held) and held.fn is wrapped:
            return held, "fn"
    return None
