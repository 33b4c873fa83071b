"""A small backend in plain NumPy, and a way to list it among the entry points."""

from contextlib import contextmanager
from importlib.metadata import EntryPoint
from unittest import mock

import numpy as np

from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.operations.contract import Backend, Declined, Kernel, NotFinite


def project(X, origin, directions, bias):
    if len(X) == 13:
        raise Declined("thirteen rows are unlucky")
    result = (X if origin is None else X - origin) @ directions.T + (0 if bias is None else bias)
    if not np.isfinite(result).all():
        raise NotFinite
    return result


class Loopback(Backend):
    priority = 100
    dtypes = ("float64",)

    def kernel(self, operation):
        if operation != "project":
            return None
        return Kernel(
            project,
            can_run=lambda task: "it needs C order" if task.layout != "C" else None,
            should_run=lambda task: "it is slow on many rows" if task.rows > 100 else None,
        )


class Broken(Backend):
    def __init__(self):
        raise OSError("its driver is missing")


@contextmanager
def installed(**classes):
    entries = {
        name: EntryPoint(name, f"{kind.__module__}:{kind.__name__}", registry.GROUP)
        for name, kind in classes.items()
    }
    caches = [value for value in vars(registry).values() if hasattr(value, "cache_clear")]
    with mock.patch.object(registry, "_entry_points", return_value={**registry._entry_points(), **entries}):
        try:
            for cache in caches:
                cache.cache_clear()
            yield
        finally:
            for cache in caches:
                cache.cache_clear()
