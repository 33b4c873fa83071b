"""Times each case on each engine, at growing sizes, for as long as its share of the time lasts."""

from __future__ import annotations

import functools
import timeit
import warnings
from collections.abc import Callable, Iterator
from time import perf_counter, process_time, sleep
from typing import Any

from tqdm import tqdm

from sklearnex_uxl.backends.native.tuning import HOST_TABLE
from sklearnex_uxl.backends.timings import PREFERRED, STOCK, Cell, Timings, work_of
from sklearnex_uxl.dispatch import registry, threads, tuned
from sklearnex_uxl.dispatch.explain import task_for
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.profile import Recording, recording
from sklearnex_uxl.dispatch.settings import config_context
from sklearnex_uxl.operations.contract import Declined
from sklearnex_uxl.patching import catalogue, families
from sklearnex_uxl.plugin.patch import accelerated
from sklearnex_uxl.plugin.tune import cases

SECONDS = 110
_ENOUGH = 0.03  # seconds of runs for one time. The least of two or more counts.


def _engines() -> dict[str, dict[str, str]]:
    """The settings that send a call to each."""
    hosts = (name for name in ("native", "onedal", "blas") if name in registry.serving(registry.HOST))
    gpus = (name for name in registry.devices() if name != registry.HOST and ":cpu:" not in name)
    return {
        **{name: {"backend": name, "target_offload": registry.HOST} for name in (*hosts, STOCK)},
        **{name: {"backend": "auto", "target_offload": name} for name in gpus},
    }


def _override(label: str) -> Override | None:
    if families.problem(name := label.partition(".")[0]):
        return None
    return next(each for each in families.load(catalogue.FAMILY_OF[name]).overrides if each.label == label)


def _settle() -> None:
    """BLAS's threads spin for a while after their work, and would slow the next engine."""
    for _ in range(40):
        before = process_time()
        sleep(0.005)
        if process_time() - before < 0.002:
            return


def _seconds(action: Callable[[], object], engine: str, settings: dict[str, str]) -> float | None:
    """``None`` if the engine does not take the call."""
    _settle()
    with config_context(policy="always", **settings):
        with recording(Recording()) as report:
            first = timeit.timeit(action, number=1)
        if engine not in (report.calls[-1].backend, report.calls[-1].device):
            return None
        runs = timeit.repeat(action, number=1, repeat=min(20, 1 + int(_ENOUGH / first)))
    return float(f"{min(first, *runs):.3g}")


def _series(
    case: cases.Case, columns: int, dtype: str, engines: dict[str, Any], end: float
) -> Iterator[Cell]:
    methods, (X, y), engines = tuple(case.methods.split()), cases.data(columns, dtype), dict(engines)
    if (override := _override(methods[0])) is None:
        return
    for rows in (values // columns for values in cases.VALUES):
        started, args = perf_counter(), case.arguments(X[:rows], y[:rows])
        try:
            task = task_for(override, args, case.options)
        except Declined:
            continue
        if HOST_TABLE.objection(task) or task.dtype != dtype:
            continue
        function = getattr(override.subject, override.method) if override.is_method else override.subject
        action = functools.partial(function, *args, **case.options)
        found = {engine: _seconds(action, engine, settings) for engine, settings in engines.items()}
        seconds = {engine: time for engine, time in found.items() if time}
        cell = Cell(methods, work_of(task), dtype, task.rows, task.columns, seconds)
        if cell.host_seconds() == float("inf"):
            continue
        if cell.favours_stock() or cell.backend() == PREFERRED:  # one slow moment must not decide that
            for engine, time in seconds.items():
                seconds[engine] = min(time, _seconds(action, engine, engines[engine]) or time)
        yield cell
        # Stock does not catch up from so far behind, and would take most of the time.
        if seconds.get(STOCK, 0) > 2 * cell.host_seconds():
            del engines[STOCK]
        ahead = 8 * sum(seconds.get(engine, 0) for engine in engines)
        if perf_counter() + min(ahead, 4 * (perf_counter() - started)) > end:
            return


def measure() -> Timings:
    plan = [
        (case, columns, dtype)
        for columns in cases.WIDTHS
        for dtype in ("float64", "float32")
        for case in cases.CASES
        if columns in case.widths
    ]
    cells: list[Cell] = []
    with accelerated(), warnings.catch_warnings(action="ignore"):
        engines, end = _engines(), perf_counter() + SECONDS
        for done, (case, columns, dtype) in enumerate(tqdm(plan, "Timing", unit="case")):
            # The next size is skipped unless it fits, so a case uses about half of what it is offered.
            share = (end - perf_counter()) / max(1, (len(plan) - done) / 2)
            cells += _series(case, columns, dtype, engines, perf_counter() + share)
        devices = {name: tuned.describe_device(name) for name in engines if name in registry.devices()}
    cases.data.cache_clear()
    return Timings(cells, {**tuned.key(), "threads": threads.budget()}, devices)
