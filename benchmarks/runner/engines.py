"""An engine is one way to run scikit-learn code: a Python, a patch, its settings, threads and a device."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any, NamedTuple

from benchmarks.runner.machine import cores

OURS, PEER = "sklearnex_uxl", "sklearnex"


class Engine(NamedTuple):
    """By default, stock scikit-learn on every CPU. ``None`` leaves a setting as it is.

    The peer's Python lacks this package, so the methods import it only for our own engines.
    """

    python: str = sys.executable
    patch: str | None = None  # `OURS` or `PEER`
    threads: int | None = None
    backend: str | None = None
    device: str | None = None
    policy: str | None = None
    gpu_library: str | None = None  # "torch" or "cupy", for `applied` alone

    @property
    def settings(self) -> dict[str, str]:
        chosen = {"backend": self.backend, "target_offload": self.device, "policy": self.policy}
        return {key: value for key, value in chosen.items() if value}

    def command(self) -> list[str]:
        """What a user types before a script's name."""
        return [self.python, "-m", self.patch] if self.patch else [self.python]

    def variables(self) -> dict[str, str]:
        return {f"SKLEARNEX_UXL_{key.upper()}": value for key, value in self.settings.items()}

    def install(self) -> None:
        """Patch this process for good."""
        if self.patch:
            importlib.import_module(self.patch).patch_sklearn(verbose=False)

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Be this engine during a block, where stock and ours must share one process."""
        from threadpoolctl import threadpool_limits

        with ExitStack() as stack:
            if self.threads and self.threads < cores():
                stack.enter_context(threadpool_limits(self.threads))
            if self.patch:
                stack.enter_context(importlib.import_module(OURS).accelerated())
            if self.gpu_library:
                stack.enter_context(_only_library(self.gpu_library))
            if self.settings:
                stack.enter_context(importlib.import_module(OURS).config_context(**self.settings))
            yield

    def recording(self) -> AbstractContextManager[Any]:
        """Yields the record of our calls, or ``None``. A whole profile's timers would be timed too."""
        if self.patch != OURS:
            return nullcontext()
        from sklearnex_uxl.dispatch.profile import Recording, recording

        return recording(Recording())


def _only_library(name: str) -> AbstractContextManager[Any]:
    from unittest import mock

    from sklearnex_uxl.devices import discovery

    found = (driver := discovery._kind(name)), driver.count()
    return mock.patch.object(discovery, "_library", lambda: found)
