"""A call on a Dask collection. It is distributed or it raises: stock would gather the data, so never runs."""

from __future__ import annotations

import importlib
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

import joblib
import sklearn

from sklearnex_uxl._dispatch import profile, registry
from sklearnex_uxl._dispatch.call import INCOMPATIBLE, Call
from sklearnex_uxl._dispatch.errand import BACKEND
from sklearnex_uxl._dispatch.override import Override
from sklearnex_uxl._operations.contract import CURRENT_CALL, Declined

logger = logging.getLogger("sklearnex_uxl")


class ChunkedCall(Call):
    """The caller's side. Operations on small arrays run here, unless they have a substitute."""

    shields = True
    engine: Any  # the backend, which knows Dask
    original: Callable[..., Any]  # stock's method

    def __init__(self, override: Override, estimator: Any) -> None:
        super().__init__(override, estimator)
        self._prepare()
        # By operation: what takes its place, with a pass over the chunks.
        self.substitutes: dict[str, Callable[..., Any]] = {}
        self.used: frozenset[str] = frozenset()  # the backends that ran operations on chunks

    def plan(self, method: str) -> Callable[..., Any] | None:
        """What does the method on chunks, or ``None`` with `reason` set. It reads no data."""
        try:
            self.engine = registry.load(BACKEND)
            if isinstance(self.engine, str):
                raise Declined(f"the {BACKEND} backend is unavailable: {self.engine}")
            plans = importlib.import_module("sklearnex_uxl._estimators.chunked")
            found = plans.plan(self.override, self.estimator, method)
            if "fit" in method:
                if self.override in INCOMPATIBLE:
                    raise Declined(INCOMPATIBLE[self.override])
                self.require_own_steps()
        except Declined as refusal:
            self.reason = str(refusal)
            return None
        self.backend = BACKEND
        return found

    def run(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if operation in self.substitutes:
            return self.substitutes[operation](*args, **kwargs)
        return super().run(operation, args, kwargs)

    def refuse(self, refusal: Declined) -> None:
        """A seam stands in for the data, so stock's step must not take over."""
        raise refusal

    @contextmanager
    def as_stock(self) -> Iterator[None]:
        """Estimators run as stock and unrecorded in the block, which has only made-up rows."""
        self.reason = "the rows are made up"
        try:
            with joblib.parallel_config(backend="sequential"):
                yield
        finally:
            self.reason = None

    def failure(self, reason: object) -> TypeError:
        return TypeError(
            f"{type(self.estimator).__name__}.{self.override.method} cannot be distributed over a Dask "
            f"collection: {reason}. Nothing was gathered. If the data fits in memory, pass the result of "
            "compute()."
        )


def explain(override: Override, estimator: Any, method: str) -> profile.Record:
    call = ChunkedCall(override, estimator)
    if call.plan(method) is None:
        call.reason = f"it cannot be distributed, and would raise: {call.reason}"
    return call.record(0.0)


def distribute(
    override: Override,
    estimator: Any,
    original: Callable[..., Any],
    X: Any,
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """The outer wrapper's work. A fit that fails leaves the estimator as it was."""
    started, outer = perf_counter(), CURRENT_CALL.get()
    inspect.signature(original).bind(*args, **kwargs)
    rest = {name: value for name, value in kwargs.items() if len(args) > 1 or name not in ("X", "X_test")}
    call, before = ChunkedCall(override, estimator), dict(vars(estimator))
    if (run := call.plan(override.method)) is None:
        raise call.failure(call.reason)
    call.original, token = original, CURRENT_CALL.set(call)
    try:
        with sklearn.config_context(array_api_dispatch=False), call.running():
            result = run(estimator, X, *args[2:], **rest)
    except BaseException as error:
        if "fit" in override.method:
            vars(estimator).clear()
            vars(estimator).update(before)
        if isinstance(error, Declined):
            raise call.failure(error) from None
        raise
    finally:
        CURRENT_CALL.reset(token)
    if call.used:
        logger.debug("the chunks ran on %s", ", ".join(sorted(call.used)))
    if not (isinstance(outer, ChunkedCall) and outer.estimator is estimator):
        record = call.record(perf_counter() - started)
        profile.publish(record)
        logger.info("%s", record)
    return result
