"""What a task takes from its caller, in a thread, in joblib's workers or in Dask's."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, NamedTuple

from sklearnex_uxl.devices.names import FoundName, is_cuda
from sklearnex_uxl.dispatch import registry, settings
from sklearnex_uxl.operations.contract import CURRENT_CALL
from sklearnex_uxl.thread_variable import ThreadVariable

# True while scikit-learn's own code runs that calls a function which we accelerate.
CALLED_BY_STOCK = ThreadVariable(False)

# It can be pickled, and makes a worker's patch its caller's for a block.
Patch = Callable[[], AbstractContextManager[None]]


class WorkerContext(NamedTuple):
    patch: Patch
    settings: dict[str, Any]
    threads: int | None  # ``None`` leaves the worker's limits alone
    is_inside_stock: bool = False
    # On Dask's workers: the count of the tasks that run at once, and scikit-learn's settings.
    concurrency: Any = None
    config: dict[str, Any] | None = None

    @classmethod
    def for_joblib(cls, patch: Patch, threads: int | None, concurrency: Any = None) -> WorkerContext:
        chosen = settings.current()._asdict() if concurrency is None else _portable_settings()
        if concurrency is None and (target := chosen["target_offload"]) != "auto":
            # Looking for the GPU would take each worker seconds, even one that has no work for it.
            chosen["target_offload"] = FoundName(name) if is_cuda(name := registry.find(target)) else target
        in_call = CURRENT_CALL.get() is not None
        chosen["strict"] &= not in_call  # it has passed that call, and the tasks are parts of it
        chosen["allow_sklearn_after_onedal"] |= in_call
        # An accelerated call's parts are checked, and counted, with it.
        for key in ("verify", "progress") if in_call and CURRENT_CALL.get().refusal is None else ():
            chosen[key] = False
        return cls(patch, chosen, threads, in_call or CALLED_BY_STOCK.get(), concurrency)

    @classmethod
    def for_chunks(cls, patch: Patch, threads: int, concurrency: Any) -> WorkerContext:
        import sklearn

        config = {**sklearn.get_config(), "array_api_dispatch": False}
        return cls(patch, _portable_settings() | {"verify": False}, threads, False, concurrency, config)

    @contextmanager
    def entered(self, *, patch: bool = True) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(settings.changed(self.settings))
            stack.callback(CALLED_BY_STOCK.reset, CALLED_BY_STOCK.set(self.is_inside_stock))
            if patch:
                stack.enter_context(self.patch())
            if self.config is not None:
                import sklearn

                stack.enter_context(sklearn.config_context(**self.config))
            if (most := self.threads) is not None:
                from sklearnex_uxl.dispatch import threads

                share = most if self.concurrency is None else self.concurrency.share(threads.budget(), most)
                stack.enter_context(threads.at_most(share))
            yield


def _portable_settings() -> dict[str, Any]:
    """For a worker of Dask's. A device goes by its name."""
    chosen = settings.current()
    target = chosen.target_offload
    return {
        **chosen._asdict(),
        "progress": False,
        "backend": "auto" if chosen.backend == "dask" else chosen.backend,
        "target_offload": target if isinstance(target, str) else registry.find(target),
    }
