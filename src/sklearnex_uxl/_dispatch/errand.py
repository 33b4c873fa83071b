"""What a task on a chunk takes from its caller, wherever it runs: the patch, the settings, and threads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import sklearn

from sklearnex_uxl._dispatch import patching, registry, settings, threads
from sklearnex_uxl._dispatch.call import Call
from sklearnex_uxl._dispatch.outline import task
from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._operations.contract import CURRENT_CALL, Declined

BACKEND = "dask"
_NO_METHOD = Override(object, "", task)  # it has no seams


def portable_settings() -> dict[str, Any]:
    """This thread's settings, for a worker. A device goes by its name."""
    chosen = settings.current()
    target = chosen.target_offload
    return {
        **chosen._asdict(),
        "backend": "auto" if chosen.backend == BACKEND else chosen.backend,
        "target_offload": target if isinstance(target, str) else registry.find(target),
    }


class _ChunkCall(Call):
    """Operations on one chunk. There is no stock to turn to, so the other backends follow a named one."""

    def __init__(self) -> None:
        super().__init__(_NO_METHOD, None)
        self._prepare()
        self.used: set[str] = set()

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        chosen, self.task = settings.current(), task(operation, args[0])
        device = registry.HOST if chosen.target_offload == "auto" else registry.find(chosen.target_offload)
        self.candidates = []
        for only in dict.fromkeys((chosen.backend, "auto")):
            try:
                self.candidates += registry.candidates(
                    self.task, device, only, insist=chosen.policy == "always"
                )
            except Declined:
                if only == "auto" and not self.candidates:
                    raise
        result = super().run(operation, args, kwargs)
        self.used.add(self.backend)
        return result


@dataclass(frozen=True)
class Errand:
    names: frozenset[str]
    settings: dict[str, Any]
    config: dict[str, Any]
    budget: int
    crowd: Any  # the backend's count of the tasks that run at once

    @classmethod
    def from_here(cls, names: frozenset[str], crowd: Any) -> Errand:
        config = {**sklearn.get_config(), "array_api_dispatch": False}
        return cls(names, portable_settings(), config, threads.budget(), crowd)

    @contextmanager
    def _as_the_caller(self) -> Iterator[None]:
        with (
            patching.lending(self.names),
            settings.changed(self.settings),
            sklearn.config_context(**self.config),
            threads.at_most(self.crowd.share(threads.budget(), self.budget)),
        ):
            yield

    def call(self, function: Callable[..., Any], *args: Any) -> Any:
        """Run a function that calls estimators."""
        token = CURRENT_CALL.set(None)  # the synchronous scheduler runs tasks inside the caller's call
        try:
            with self._as_the_caller():
                return function(*args)
        finally:
            CURRENT_CALL.reset(token)

    def operate(self, function: Callable[..., Any], *args: Any) -> tuple[Any, frozenset[str]]:
        """Run a function that calls operations. Returns its result, and the backends that ran them."""
        token = CURRENT_CALL.set(call := _ChunkCall())
        try:
            with self._as_the_caller(), call.running():
                return function(*args), frozenset(call.used)
        finally:
            CURRENT_CALL.reset(token)
