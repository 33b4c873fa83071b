"""Carries the caller's patch, settings, thread budget and profile into joblib's tasks."""

from __future__ import annotations

import functools
import inspect
import logging
import os
import sys
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple

from sklearnex_uxl._import_hook import is_imported
from sklearnex_uxl.dispatch import profile, spans
from sklearnex_uxl.dispatch.workers import WorkerContext
from sklearnex_uxl.patching import hooks, state
from sklearnex_uxl.plugin import inheritance
from sklearnex_uxl.stock.frames import uncounted

logger = logging.getLogger("sklearnex_uxl")

# The open reports that tasks were started under, by the key that the tasks send back.
_awaited: weakref.WeakValueDictionary[int, profile.Recording] = weakref.WeakValueDictionary()
# Likewise, where the calls of a timed call's tasks go.
_sides: weakref.WeakValueDictionary[int, spans.SideWork] = weakref.WeakValueDictionary()
_is_installed = False
# Workers from before the patch that have had no task since.
_untouched: weakref.WeakSet[Any] = weakref.WeakSet()
# Processes on different machines can have the same number.
_ORIGIN = os.urandom(8)


def _this_process() -> tuple[bytes, int]:
    return _ORIGIN, os.getpid()


class _Audience(NamedTuple):
    """Who hears of a task's calls: the caller's process, its open reports, and its log."""

    process: tuple[bytes, int]
    reports: tuple[int, ...]
    logs: bool
    is_timed: bool
    side: int

    def open_reports(self) -> list[profile.Recording]:
        found = [_awaited.get(key) for key in self.reports]
        return [report for report in found if report is not None and report in profile.OPEN]


def _deliver(
    result: Any, audience: _Audience, report: profile.Recording, side: spans.SideWork, logged: bool
) -> Any:
    reports = audience.open_reports()
    for own in reports:
        own._absorb(report)
    sides = [_sides.get(audience.side)] if audience.side else [getattr(own, "_side", None) for own in reports]
    for each in filter(None, sides):
        each.absorb(side)
    for check in report.checks:
        from sklearnex_uxl.dispatch.verification import ledger

        ledger.enter(check, reports)
    for record in () if logged else report.calls:
        logger.info("%s", record)
    return result


@dataclass
class _Reply:
    """Unpickles as the bare result, and hands its records to the caller on the way."""

    result: Any
    audience: _Audience
    report: profile.Recording
    side: spans.SideWork

    def __reduce__(self) -> tuple[Any, ...]:
        return _deliver, (
            self.result,
            self.audience,
            self.report,
            self.side,
            logger.isEnabledFor(logging.INFO),
        )


@functools.cache
def _time_for_life() -> None:
    """A worker keeps the timers, since putting them in for each task would take longer than many tasks do."""
    from sklearnex_uxl.profiling import timers

    state.add_hooks(timers.handlings)


@dataclass(eq=False)
class _Task:
    function: Callable[..., Any]
    context: WorkerContext
    audience: _Audience

    @uncounted
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        audience = self.audience
        is_remote = audience.process != _this_process()
        with self.context.entered(patch=is_remote):
            if not is_remote:
                with (
                    profile.reporting_to(audience.open_reports()),
                    spans.working_for(_sides.get(audience.side)),
                ):
                    return self.function(*args, **kwargs)
            if not (audience.reports or audience.logs or self.context.settings["verify"]):
                return self.function(*args, **kwargs)
            if audience.is_timed and self.context.concurrency is None:
                _time_for_life()
            with (
                profile.recording(profile.Recording()) as report,
                spans.working_for(side := spans.SideWork()),
            ):
                result = self.function(*args, **kwargs)
        return _Reply(result, audience, report, side) if report.calls or side.tree.children else result


def _run_task(
    context: WorkerContext, audience: _Audience, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Any:
    return _Task(function, context, audience)(*args, **kwargs)


def _patch_on_cluster(names: frozenset[str]) -> AbstractContextManager[None]:
    """A cluster's worker may have other callers, and is left as it was."""
    # joblib leaves this at zero on Dask's workers, where a forest would then send its trees on.
    nested = sys.modules["joblib.parallel"].get_active_backend()[0]
    nested.nesting_level = nested.nesting_level or 1
    return state.ensure_patched(names)


class _Tasks:
    """A `Parallel` call's tasks. They may be drawn from another thread, so the caller is noted now."""

    def __init__(self, tasks: Iterable[Any], threads: int | None, client: Any = None) -> None:
        reports = {id(report): report for report in profile.listening()}
        _awaited.update(reports)
        side, timeline = 0, spans.LOCAL.timeline
        if timeline.span is not None and not timeline.is_paused:
            own = timeline.span.side = timeline.span.side or spans.SideWork()
            _sides[side := id(own)] = own
        logs = logger.isEnabledFor(logging.INFO)
        audience = _Audience(_this_process(), tuple(reports), logs, state.is_observed(), side)
        self._tasks = tasks
        if client is not None:
            self._wrap = _for_dask(audience, client)
        else:
            context = WorkerContext.for_joblib(
                functools.partial(inheritance.following, state.active()), threads
            )
            self._wrap = functools.partial(_Task, context=context, audience=audience)

    def __iter__(self) -> Iterator[Any]:
        for function, args, kwargs in self._tasks:
            yield self._wrap(function), args, kwargs


def _for_dask(audience: _Audience, client: Any) -> Callable[..., Any]:
    """What makes a task of a function, for workers that may lack this package."""
    from sklearnex_uxl.data.dask.concurrency import WorkerConcurrency
    from sklearnex_uxl.data.dask.serialization import run_around, serialized
    from sklearnex_uxl.dispatch import threads

    patch = functools.partial(_patch_on_cluster, state.active())
    context = WorkerContext.for_joblib(patch, threads.budget(), WorkerConcurrency.of_cluster(client))
    payload = serialized(functools.partial(_run_task, context, audience))
    return lambda function: functools.partial(run_around, payload, function)


class _CountedTasks(_Tasks):
    def __len__(self) -> int:
        return len(self._tasks)  # type: ignore[arg-type]


def _threads_for_a_task(parallel: Any) -> int | None:
    """``None`` under loky, which sets its workers' limits itself."""
    kinds = sys.modules["joblib.parallel"]
    if isinstance(parallel._backend, kinds.LokyBackend) or not is_imported("sklearn"):
        return None
    from sklearnex_uxl.dispatch import threads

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
        wanted = state.active() and is_imported("sklearn")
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


def _carrying(original: Callable[..., Any]) -> Callable[..., Any]:
    @uncounted
    def wrapper(self: Any, iterable: Iterable[Any]) -> Any:
        return original(self, _with_caller(self, iterable))

    return wrapper


@functools.cache
def _parallel_call() -> Any:
    return inspect.unwrap(sys.modules["joblib"].Parallel.__call__)


def _hook_parallel(enabled: bool) -> None:
    """Hook ``joblib.Parallel``, or restore it unless living workers must still hear of the unpatching."""
    global _is_installed
    if enabled and not _is_installed:
        _untouched.update(_workers())
    _is_installed = (
        enabled or state.is_observed() or (_is_installed and not _untouched.issuperset(_workers()))
    )
    hooks.apply("joblib", {_parallel_call(): _carrying} if _is_installed else {})


state.on_import["joblib"] = _hook_parallel
