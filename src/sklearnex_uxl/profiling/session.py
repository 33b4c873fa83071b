"""Opening and closing a profile."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from sklearnex_uxl.dispatch import spans
from sklearnex_uxl.dispatch.profile import OPEN, reporting_to
from sklearnex_uxl.patching import state
from sklearnex_uxl.profiling import lines, timers
from sklearnex_uxl.profiling.report import Report


def begin(report: Report, *, everywhere: bool = False) -> None:
    """`everywhere`, it also takes the calls of threads that have reports of their own."""
    OPEN[report] = everywhere
    lines.start_sampling(report._program)
    state.add_hooks(timers.handlings)


@contextmanager
def profiling(report: Report) -> Iterator[Report]:
    if (around := spans.LOCAL.timeline.span) is not None:
        around.reports += (report,)
    try:
        begin(report)
        with reporting_to([report]):
            yield report
    finally:
        del OPEN[report]
        lines.stop_sampling(report._program)
        if around is not None:
            around.reports = tuple(each for each in around.reports if each is not report)
        report._close()
        state.remove_hooks(timers.handlings)


def profile() -> AbstractContextManager[Report]:
    """Account for the time of a block: accelerated, in scikit-learn as stock, or outside it.

    That includes the block's joblib tasks, and other threads unless they have a profile of their own.

    Yields
    ------
    report
        ``print(report)`` shows the calls as a tree, and ``to_html()`` and ``to_json()`` return the same.
        ``report.calls`` lists a record for each intercepted call, up to the latest 10,000, with the
        attributes ``estimator``, ``method``, ``backend``, ``device``, ``seconds`` and ``reason``.
    """
    return profiling(Report(sys._getframe(1).f_globals))
