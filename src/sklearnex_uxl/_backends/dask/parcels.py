"""Sends our work as bytes, to a function that travels by value.

So the scheduler needs none of our modules, and a worker without them can say so: one that fails to unpickle
a task only drops its connection. Bytes also fix a model as it was when the call was made.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
from dask.task_spec import DataNode, Task, TaskRef

# A larger parcel is a key of its own, which reaches each worker once.
_LARGEST_INLINE = 2**16  # bytes


def _openers() -> tuple[Callable[..., Any], Callable[..., Any]]:
    """Nested functions pickle by value. They must use no name of this module."""

    def lack() -> str | None:
        import importlib
        import socket
        import sys

        try:
            importlib.import_module("sklearnex_uxl")
        except ImportError:
            return (
                f"sklearnex-uxl is not installed on a Dask worker ({sys.executable} on "
                f"{socket.gethostname()}). Install the caller's version of it on every worker."
            )
        return None

    def sklearnex(parcel: bytes, /, *inputs: Any) -> Any:
        import pickle

        if message := lack():
            raise ModuleNotFoundError(message)
        return pickle.loads(parcel)(*inputs)

    def sklearnex_if_there(parcel: bytes, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        import pickle

        if message := lack():
            import distributed

            distributed.warn(f"{message} Until then its tasks run as stock scikit-learn.")
            return function(*args, **kwargs)
        return pickle.loads(parcel)(function, *args, **kwargs)

    return sklearnex, sklearnex_if_there


# The first calls the parcel's work on the inputs. The second has the work call a function, which also
# runs without it.
open_parcel, open_around = _openers()


def packed(work: Callable[..., Any]) -> bytes:
    return cloudpickle.dumps(work)


def packed_for(graph: dict[Any, Any], name: str, work: Callable[..., Any]) -> Any:
    """The parcel for the tasks called `name`, which all do the same work, or a reference to it."""
    if len(parcel := packed(work)) <= _LARGEST_INLINE:
        return parcel
    key = f"parcel-{name}"
    graph[key] = DataNode(key, parcel)
    return TaskRef(key)


def add_task(graph: dict[Any, Any], key: Any, parcel: Any, sources: Iterable[Any], *given: Any) -> None:
    """Add the task that calls a parcel's work on `given`, and on the results of the keys `sources`."""
    graph[key] = Task(key, open_parcel, parcel, *given, *map(TaskRef, sources))
