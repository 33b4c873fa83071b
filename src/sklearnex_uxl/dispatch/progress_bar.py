"""The ``progress`` setting: a bar for a fit that lasts."""

from __future__ import annotations

import _thread
import functools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from typing import Any

from sklearnex_uxl.dispatch import loading
from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.operations.progress import SHOWN, Count, Progress

DELAY, _INTERVAL = 2.0, 0.2
_FORMATS = {
    "none": "{desc} [{elapsed}]",
    "open": "{desc}: {n_fmt} {unit} [{elapsed}]",
    "bounded": "{l_bar}{bar}| {n_fmt}/{total_fmt} {unit} [{elapsed}]",
}


@functools.cache
@loading.undisturbed()
def _bar_class() -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[misc, type-arg, unused-ignore]
        monitor_interval = 0  # tqdm's own thread would outlive the fit

    Bar.set_lock(threading.RLock())  # and its own lock would fix multiprocessing's start method
    return Bar


def _draw(call: Call, progress: Progress, has_ended: Any, started: float) -> None:
    if has_ended.wait(DELAY) or call.refusal is not None:
        return
    name = f"{type(call.estimator).__name__}.{call.override.method}"
    with _bar_class()(desc=name, file=sys.stderr, bar_format=_FORMATS["none"], dynamic_ncols=True) as bar:
        bar.start_t -= perf_counter() - started
        for is_last in iter(lambda: has_ended.wait(_INTERVAL), None):
            count = progress.own or progress.kernels or Count("", None, 0)
            bar.bar_format = _FORMATS["bounded" if count.total else "open" if count.unit else "none"]
            bar.unit, bar.total, bar.n = count.unit, count.total, min(count.done, count.total or count.done)
            if is_last:
                return
            bar.refresh()


@contextmanager
def showing(call: Call) -> Iterator[None]:
    """A fit inside another is one step on that one's bar."""
    if (outer := SHOWN.get()) is not None:
        if call.is_nested:
            before = outer.kernels.done if outer.kernels and outer.kernels.unit == "fits" else -1
            outer.kernels = Count("fits", None, before + 1)
        token = SHOWN.set(Progress() if call.is_nested else outer)
        try:
            yield
        finally:
            SHOWN.reset(token)
        return
    progress, has_ended, is_drawn, started = Progress(), threading.Event(), threading.Event(), perf_counter()

    def draw() -> None:
        with suppress(Exception):  # such as a closed stream, which must not fail the fit
            _draw(call, progress, has_ended, started)
        is_drawn.set()

    # `threading` does not count this one, so a program with one thread is still treated as such.
    _thread.start_new_thread(draw, ())
    token = SHOWN.set(progress)
    try:
        yield
    finally:
        SHOWN.reset(token)
        has_ended.set()
        if perf_counter() - started >= DELAY:
            is_drawn.wait()
