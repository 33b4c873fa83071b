"""Where a call of an override would run, without running it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from sklearnex_uxl.data.host_input import replaced
from sklearnex_uxl.dispatch import threads
from sklearnex_uxl.dispatch.call import Call
from sklearnex_uxl.dispatch.override import Override
from sklearnex_uxl.dispatch.pipeline import Patching, adapt, decide, task_of
from sklearnex_uxl.dispatch.profile import Record
from sklearnex_uxl.operations.contract import CURRENT_CALL, Declined, Task


def explain_call(
    patching: Patching, override: Override, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Record:
    estimator = args[0] if override.is_method else None
    call = Call(override, estimator)
    call.original, call.args, call.kwargs = lambda: None, args, kwargs
    call.data = adapt(override, estimator, override.data_argument(args, kwargs))
    call.patch_for, call.is_explaining = patching.patch_for, True
    token = CURRENT_CALL.set(call)
    try:
        call.data.run(call, lambda args, kwargs: decide(call, patching, args, kwargs))
        call.backend = call.route.first.backend if call.route.first else call.backend
    except Declined as refusal:
        call.decline(refusal)
    finally:
        CURRENT_CALL.reset(token)
    convert, note = call.data.foresee_fallback(call)
    if convert is None:
        call.fallback_reason = note or call.fallback_reason
        return call.record(0.0)
    record = explain_call(patching, override, *replaced(call, convert))
    return replace(record, reason="; ".join(dict.fromkeys(filter(None, (note, record.reason)))) or None)


def task_for(override: Override, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Task:
    """The task of a call on host arrays, as routing sees it. Raises `Declined`."""
    token = CURRENT_CALL.set(Call(override, args[0] if override.is_method else None))
    try:
        return task_of(override, args, kwargs)._replace(method=override.label, threads=threads.budget())
    finally:
        CURRENT_CALL.reset(token)
