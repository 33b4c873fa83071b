"""Sends our work as bytes, to a function that travels by value.

So the scheduler needs none of our modules, and a worker without them can say so: one that fails to unpickle
a task only drops its connection. Bytes also fix a model as it was when the call was made.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import cloudpickle
from dask.task_spec import DataNode, Task, TaskRef

# A larger payload is a key of its own, which reaches each worker once.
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

    def sklearnex(payload: bytes, /, *inputs: Any) -> Any:
        import pickle

        if message := lack():
            raise ModuleNotFoundError(message)
        return pickle.loads(payload)(*inputs)

    def sklearnex_if_there(payload: bytes, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        import pickle

        if message := lack():
            import distributed

            distributed.warn(f"{message} Until then its tasks run as stock scikit-learn.")
            return function(*args, **kwargs)
        return pickle.loads(payload)(function, *args, **kwargs)

    return sklearnex, sklearnex_if_there


# The first calls the payload's work on the inputs. The second has the work call a function, which also
# runs without it.
run_serialized, run_around = _openers()


def serialized(work: Callable[..., Any]) -> bytes:
    return cloudpickle.dumps(work)


def serialized_for(graph: dict[Any, Any], name: str, work: Callable[..., Any]) -> Any:
    """The payload for the tasks called `name`, which all do the same work, or a reference to it."""
    if len(payload := serialized(work)) <= _LARGEST_INLINE:
        return payload
    key = f"payload-{name}"
    graph[key] = DataNode(key, payload)
    return TaskRef(key)


def add_task(graph: dict[Any, Any], key: Any, payload: Any, sources: Iterable[Any], *given: Any) -> None:
    """Add the task that calls a payload's work on `given`, and on the results of the keys `sources`."""
    graph[key] = Task(key, run_serialized, payload, *given, *map(TaskRef, sources))
