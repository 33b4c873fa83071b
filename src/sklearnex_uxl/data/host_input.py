"""The adapter for data in this process's memory, and what the other adapters change."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

from sklearnex_uxl.operations.contract import Task
from sklearnex_uxl.stock.frames import uncounted

# Makes the call with these positional and keyword arguments.
Attempt: TypeAlias = Callable[[tuple[Any, ...], dict[str, Any]], Any]
# The dispatcher's `Call`. An adapter reads its arguments, override, settings and refusal.
Call: TypeAlias = Any


def replaced(call: Call, convert: Callable[[Any], Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    return tuple(map(convert, call.args)), {name: convert(value) for name, value in call.kwargs.items()}


class HostInput:
    is_stand_in = False  # whether the override sees a stand-in for the data
    is_chunked = False
    is_collection = False  # whether the caller gave a Dask collection

    @uncounted
    def run(self, call: Call, attempt: Attempt) -> Any:
        """Make the attempt, on the arguments as estimators take them. The result is in the caller's form."""
        return attempt(call.args, call.kwargs)

    def method(self, call: Call, task: Task | None, accelerated: Callable[..., Any]) -> Callable[..., Any]:
        """What runs the call, once it has a route."""
        return accelerated

    @uncounted
    def fallback(self, call: Call, retry: Attempt) -> Any:
        """After a refusal. `retry` starts the call again, with other arguments."""
        return call.run_stock(call.original, call.args, call.kwargs)

    def foresee_fallback(self, call: Call) -> tuple[Any, str | None]:
        """For `explain`: what converts the arguments if the call would start again in memory, and a note."""
        return None, None


class StandInInput(HostInput):
    """For a call that is handed a stand-in, inside the call that made it."""

    is_stand_in = True

    def __init__(self, is_chunked: bool) -> None:
        self.is_chunked = is_chunked

    def fallback(self, call: Call, retry: Attempt) -> Any:
        """Only the outer call has the data that stock needs."""
        call.is_superseded = True
        raise call.refusal


HOST_INPUT = HostInput()
