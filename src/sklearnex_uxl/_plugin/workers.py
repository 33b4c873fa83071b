"""Carries the caller's patch, settings, thread budget and profile into joblib's tasks."""

from __future__ import annotations

import functools
import logging
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any

from sklearnex_uxl._dispatch import patching, profile, settings
from sklearnex_uxl._import_hook import is_imported
from sklearnex_uxl._plugin import inheritance

logger = logging.getLogger("sklearnex_uxl")

# The open reports that tasks were started under, by the key that the tasks send back.
_awaited: weakref.WeakValueDictionary[int, profile.Report] = weakref.WeakValueDictionary()
_installed: tuple[Any, Any] | None = None  # joblib's method, and ours
# Workers from before the patch that have had no task since.
_untouched: weakref.WeakSet[Any] = weakref.WeakSet()
# Processes on different machines can have the same number.
_ORIGIN = os.urandom(8)


def _this_process() -> tuple[bytes, int]:
    return _ORIGIN, os.getpid()


@dataclass(frozen=True)
class _Caller:
    process: tuple[bytes, int]
    names: frozenset[str]
    settings: dict[str, Any]
    threads: int | None
    reports: tuple[int, ...]
    logs: bool
    crowd: Any = None  # under Dask: the tasks that run at once

    def open_reports(self) -> list[profile.Report]:
        found = [_awaited.get(key) for key in self.reports]
        return [report for report in found if report is not None and report in profile.OPEN]

    def thread_cap(self) -> AbstractContextManager[None]:
        if self.threads is None:
            return nullcontext()
        from sklearnex_uxl._dispatch import threads

        return threads.at_most(
            self.threads if self.crowd is None else self.crowd.share(threads.budget(), self.threads)
        )

    def patch(self) -> AbstractContextManager[None]:
        """A pool's worker follows its one caller. A cluster's may have others, and is left as it was."""
        if self.crowd is not None:
            # joblib leaves this at zero on Dask's workers, where a forest would then send its trees on.
            nested = sys.modules["joblib.parallel"].get_active_backend()[0]
            nested.nesting_level = nested.nesting_level or 1
            return patching.lending(self.names)
        inheritance.follow(self.names)
        return nullcontext()


def _deliver(result: Any, caller: _Caller, report: profile.Report, logged: bool) -> Any:
    for own in caller.open_reports():
        own._absorb(report)
    for record in () if logged else report.calls:
        logger.info("%s", record)
    return result


@dataclass
class _Reply:
    """Unpickles as the bare result, and hands its records to the caller on the way."""

    result: Any
    caller: _Caller
    report: profile.Report

    def __reduce__(self) -> tuple[Any, ...]:
        return _deliver, (self.result, self.caller, self.report, logger.isEnabledFor(logging.INFO))


@dataclass(eq=False)
class _Task:
    function: Callable[..., Any]
    caller: _Caller

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        caller = self.caller
        with settings.changed(caller.settings), caller.thread_cap():
            if caller.process == _this_process():
                with profile.reporting_to(caller.open_reports()):
                    return self.function(*args, **kwargs)
            with caller.patch():
                if not caller.reports and not caller.logs:
                    return self.function(*args, **kwargs)
                with profile.profile() as report:
                    result = self.function(*args, **kwargs)
        return _Reply(result, caller, report) if report.calls else result


def _run_task(caller: _Caller, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return _Task(function, caller)(*args, **kwargs)


class _Tasks:
    """A `Parallel` call's tasks. They may be drawn from another thread, so the caller is noted now."""

    def __init__(self, tasks: Iterable[Any], threads: int | None, client: Any = None) -> None:
        reports = {id(report): report for report in profile.listening()}
        _awaited.update(reports)
        chosen, logs = settings.current()._asdict(), logger.isEnabledFor(logging.INFO)
        self._tasks = tasks
        caller = _Caller(_this_process(), patching.active(), chosen, threads, tuple(reports), logs)
        self._wrap = functools.partial(_Task, caller=caller) if client is None else _for_dask(caller, client)

    def __iter__(self) -> Iterator[Any]:
        for function, args, kwargs in self._tasks:
            yield self._wrap(function), args, kwargs


def _for_dask(caller: _Caller, client: Any) -> Callable[..., Any]:
    """What makes a task of a function, for workers that may lack this package."""
    from sklearnex_uxl._backends.dask.crowd import Crowd
    from sklearnex_uxl._backends.dask.parcels import open_around, packed
    from sklearnex_uxl._dispatch import errand, threads

    caller = replace(
        caller, settings=errand.portable_settings(), threads=threads.budget(), crowd=Crowd.of_cluster(client)
    )
    parcel = packed(functools.partial(_run_task, caller))
    return lambda function: functools.partial(open_around, parcel, function)


class _CountedTasks(_Tasks):
    def __len__(self) -> int:
        return len(self._tasks)  # type: ignore[arg-type]


def _threads_for_a_task(parallel: Any) -> int | None:
    """``None`` under loky, which sets its workers' limits itself."""
    kinds = sys.modules["joblib.parallel"]
    if isinstance(parallel._backend, kinds.LokyBackend) or not is_imported("sklearn"):
        return None
    from sklearnex_uxl._dispatch import threads

    # Threads share one pool, so each may ask for the caller's whole budget. Processes must divide it.
    if isinstance(parallel._backend, kinds.ThreadingBackend):
        return threads.budget()
    workers = parallel.n_jobs if parallel.n_jobs > 0 else kinds.cpu_count() + 1 + parallel.n_jobs
    return max(1, threads.budget() // max(1, workers))


def _is_on_dask(parallel: Any) -> bool:
    return isinstance(
        parallel._backend, getattr(sys.modules.get("joblib._dask"), "DaskDistributedBackend", ())
    )


def _with_caller(parallel: Any, tasks: Iterable[Any]) -> Iterable[Any]:
    kinds = sys.modules["joblib.parallel"]
    counted = _CountedTasks if isinstance(tasks, Sized) else _Tasks
    if _is_on_dask(parallel):
        wanted = patching.active() and is_imported("sklearn")
        return counted(tasks, None, parallel._backend.client) if wanted else tasks
    # The workers of any other backend may be on machines that lack this package.
    local = kinds.LokyBackend, kinds.ThreadingBackend, kinds.MultiprocessingBackend
    if parallel.n_jobs == 1 or not isinstance(parallel._backend, local):
        return tasks
    if not isinstance(parallel._backend, kinds.ThreadingBackend):
        _untouched.clear()
    return counted(tasks, _threads_for_a_task(parallel))


def _workers() -> list[Any]:
    return sys.modules["multiprocessing"].active_children() if is_imported("multiprocessing") else []


def _wrap_parallel(enabled: bool) -> None:
    """Wrap ``joblib.Parallel``, or restore it unless living workers must still hear of the unpatching."""
    global _installed
    parallel = sys.modules["joblib"].Parallel
    if enabled and _installed is None:
        original = parallel.__call__

        @functools.wraps(original)
        def __call__(self: Any, iterable: Iterable[Any]) -> Any:
            current = _installed is not None and _installed[1] is __call__
            return original(self, _with_caller(self, iterable) if current else iterable)

        _installed = original, __call__
        parallel.__call__ = __call__
        _untouched.update(_workers())
    elif not enabled and _installed is not None and _untouched.issuperset(_workers()):
        (original, ours), _installed = _installed, None
        if parallel.__call__ is ours:
            parallel.__call__ = original


def _guard_collections(enabled: bool) -> None:
    if is_imported("sklearn"):
        from sklearnex_uxl._dispatch import gathering

        gathering.guard(enabled)


patching.COMPANIONS["joblib"] = _wrap_parallel
patching.COMPANIONS["dask"] = _guard_collections
