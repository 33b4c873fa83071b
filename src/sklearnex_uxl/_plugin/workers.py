"""Carries the caller's patch, settings and profile into joblib's tasks."""

from __future__ import annotations

import functools
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import dataclass
from typing import Any

from sklearnex_uxl._dispatch import patching, profile, settings

_INTERPRETER = os.urandom(8).hex()
# The open reports that tasks were started under, by the key that the tasks send back.
_awaited: weakref.WeakValueDictionary[int, profile.Report] = weakref.WeakValueDictionary()


def _process() -> str:
    return f"{_INTERPRETER}:{os.getpid()}"


@dataclass(frozen=True)
class _Caller:
    process: str
    names: frozenset[str]
    settings: dict[str, Any]
    reports: tuple[int, ...]

    def open_reports(self) -> list[profile.Report]:
        found = [_awaited.get(key) for key in self.reports] if self.process == _process() else []
        return [report for report in found if report is not None and report in profile.OPEN]


def _deliver(result: Any, caller: _Caller, records: list[profile.Record]) -> Any:
    for report in caller.open_reports():
        for record in records:
            report._add(record)
    return result


@dataclass
class _Reply:
    """Unpickles as the bare result, and hands its records to the caller's reports on the way."""

    result: Any
    caller: _Caller
    records: list[profile.Record]

    def __reduce__(self) -> tuple[Any, ...]:
        return _deliver, (self.result, self.caller, self.records)


@dataclass
class _Task:
    function: Callable[..., Any]
    caller: _Caller

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        caller = self.caller
        with settings.changed(caller.settings):
            if caller.process == _process():
                with profile.reporting_to(caller.open_reports()):
                    return self.function(*args, **kwargs)
            with patching.holding(caller.names), profile.profile() as report:
                result = self.function(*args, **kwargs)
        return _Reply(result, caller, report.calls) if caller.reports and report.calls else result


class _Tasks:
    """A `Parallel` call's tasks. They may be drawn from another thread, so the caller is noted now."""

    def __init__(self, tasks: Iterable[Any]) -> None:
        reports = {id(report): report for report in profile.listening()}
        _awaited.update(reports)
        self._tasks = tasks
        self._caller = _Caller(_process(), patching.active(), settings.current()._asdict(), tuple(reports))

    def __iter__(self) -> Iterator[Any]:
        for function, args, kwargs in self._tasks:
            yield _Task(function, self._caller), args, kwargs


class _CountedTasks(_Tasks):
    def __len__(self) -> int:
        return len(self._tasks)  # type: ignore[arg-type]


_installed: tuple[Any, Any] | None = None  # joblib's method, and ours


def carry_settings(enabled: bool) -> None:
    """Wrap ``joblib.Parallel``, or restore it."""
    global _installed
    from joblib import Parallel

    if enabled and _installed is None:
        original = Parallel.__call__

        @functools.wraps(original)
        def __call__(self: Any, iterable: Iterable[Any]) -> Any:
            if _installed is None or self.n_jobs == 1:
                return original(self, iterable)
            return original(self, (_CountedTasks if isinstance(iterable, Sized) else _Tasks)(iterable))

        _installed = original, __call__
        Parallel.__call__ = __call__
    elif not enabled and _installed is not None:
        (original, ours), _installed = _installed, None
        if Parallel.__call__ is ours:
            Parallel.__call__ = original


patching.COMPANIONS["joblib"] = carry_settings
