"""One accelerated call, and its check."""

from __future__ import annotations

import itertools
import math
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any

import joblib
import numpy as np

from sklearnex_uxl.dispatch import profile, registry, spans
from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.dispatch.verification import ledger, rerun, verdicts
from sklearnex_uxl.stock.frames import uncounted

_MOST_REMEMBERED = 100_000
_checked: set[Any] = set()
_fits = itertools.count()
_last_fit: dict[int, int] = {}  # by the estimator's id


def is_due(call: Call) -> bool:
    """An accelerated model's steps are checked with it."""
    outer = call.outer
    while outer is not None and outer.override is not None and outer.refusal is not None:
        outer = outer.outer
    return outer is None


def _draws() -> Any:
    return np.random.get_state()


def _have_moved(before: Any, after: Any) -> bool:
    return before[2:] != after[2:] or not np.array_equal(before[1], after[1])


def _identity(call: Call) -> Any:
    """Equal for calls that must give the same result. A fitted model's contents are not read."""
    model, override = call.estimator, call.override
    if model is None or override.mutates:
        return override.label, joblib.hash(
            (call.args, call.kwargs, call.settings._replace(target_offload=call.target))
        )
    given = joblib.hash((call.args[1:], call.kwargs, call.settings.backend, call.target))
    return override.label, given, id(model), _last_fit.get(id(model)), *map(id, vars(model).values())


def _prepare(call: Call) -> tuple[Any, rerun.Rerun | str | None]:
    """The call's identity, and its rerun, or why there can be none, or ``None`` if it has been checked."""
    try:
        if reason := rerun.obstacle(call):
            return None, reason
        return (identity := _identity(call)), None if identity in _checked else rerun.Rerun(call)
    except Exception as error:
        return None, f"its arguments cannot be copied ({type(error).__name__})"


def _check(call: Call, again: rerun.Rerun | str, result: Any, seconds: float) -> ledger.Check:
    record = call.record(seconds)
    head = record.estimator, record.method, record.backend, seconds
    if isinstance(again, str):
        return ledger.Check(*head, 0.0, ledger.UNCHECKED, 0.0, again)
    try:
        stock, stock_seconds = again.run()
    except MemoryError:
        return ledger.Check(*head, 0.0, ledger.UNCHECKED, 0.0, "stock ran out of memory")
    except Exception as error:
        return ledger.Check(*head, 0.0, ledger.DIFFERENT, None, f"stock raised {type(error).__name__}")
    try:
        verdict, gap, where = verdicts.judge(call, again, rerun.outcome(call, call.estimator, result), stock)
    except Exception as error:
        return ledger.Check(*head, 0.0, ledger.UNCHECKED, 0.0, f"the results cannot be compared ({error!r})")
    return ledger.Check(*head, stock_seconds, verdict, gap if gap < math.inf else None, where)


@uncounted
def checked(call: Call, run: Callable[[], Any]) -> Any:
    with spans.aside(spans.VERIFYING):
        (identity, again), before = _prepare(call), _draws()
    started = perf_counter()
    result = run()
    seconds = perf_counter() - started
    if len(_checked) + len(_last_fit) > _MOST_REMEMBERED:
        _checked.clear()
        _last_fit.clear()
    if call.override.mutates:
        _last_fit[id(call.estimator)] = next(_fits)
    if again is None or call.backend == registry.STOCK:
        return result
    with spans.aside(spans.VERIFYING):
        if isinstance(again, rerun.Rerun) and _have_moved(before, _draws()):
            again.draws = before
            if threading.current_thread() is not threading.main_thread():
                again = "other threads may draw from NumPy's generator too: set random_state"
        elif identity is not None:
            _checked.add(identity)
        ledger.enter(_check(call, again, result, seconds), profile.listening())
    return result
