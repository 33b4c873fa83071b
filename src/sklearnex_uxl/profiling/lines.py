"""The line of the program that a thread is on, and samples of it for the time outside scikit-learn."""

from __future__ import annotations

import _thread
import linecache
import os
import sys
import time
from collections import defaultdict
from types import FrameType
from typing import Any

from sklearnex_uxl.dispatch.profile import LOCK
from sklearnex_uxl.dispatch.spans import LOCAL

Place = tuple[str, int]  # a file and a line
NOWHERE: Place = "", 0
_INTERVAL = 0.01


class Program:
    """The main module, and the one that opened the profile, as they run in this thread."""

    def __init__(self, opener: dict[str, Any] | None) -> None:
        self._opener, self._thread, self._timeline = opener, _thread.get_ident(), LOCAL.timeline
        self.outside: defaultdict[Place, float] = defaultdict(float)

    def place(self, frame: FrameType | None) -> Place:
        main = getattr(sys.modules.get("__main__"), "__dict__", None)
        while frame is not None and frame.f_globals is not main and frame.f_globals is not self._opener:
            frame = frame.f_back
        return NOWHERE if frame is None else (frame.f_code.co_filename, frame.f_lineno or 0)

    def forget(self) -> None:
        self._opener = None

    def sample(self, seconds: float) -> None:
        if self._timeline.span is None:
            self.outside[self.place(sys._current_frames().get(self._thread))] += seconds


def source(place: Place) -> str:
    return linecache.getline(*place).strip()


_sampled: set[Program] = set()
_samplers: set[int] = set()  # the processes in which one runs


def _sample() -> None:
    last = time.perf_counter()
    while True:
        time.sleep(_INTERVAL)
        with LOCK:
            if not _sampled:
                _samplers.clear()
                return
            # A sample is late when compiled code keeps the GIL, and then stands for all of that time.
            seconds, last = (now := time.perf_counter()) - last, now
            for program in _sampled:
                program.sample(seconds)


def start_sampling(program: Program) -> None:
    with LOCK:
        _sampled.add(program)
        if os.getpid() not in _samplers:
            # `threading` does not count this one, so a program with one thread is still treated as such.
            _thread.start_new_thread(_sample, ())
            _samplers.add(os.getpid())


def stop_sampling(program: Program) -> None:
    with LOCK:
        _sampled.discard(program)
