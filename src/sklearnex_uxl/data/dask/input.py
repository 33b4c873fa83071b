"""The adapter for a Dask collection. A call is distributed, or gathered if it is small, or else it raises."""

from __future__ import annotations

import copy
import functools
import logging
import math
import warnings
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
import sklearn
from scipy.sparse import issparse

from sklearnex_uxl.backends import dask as backend
from sklearnex_uxl.data.chunks import (
    COMPUTES_PREDICTIONS,
    MOST_FETCHED_VALUES,
    ChunkedArray,
    is_chunked,
    is_collection,
)
from sklearnex_uxl.data.dask import gather, memory, queries, scores
from sklearnex_uxl.data.dask.concurrency import WorkerConcurrency
from sklearnex_uxl.data.dask.source import Source
from sklearnex_uxl.data.host_input import Attempt, Call, HostInput, replaced
from sklearnex_uxl.operations.contract import BadInput, Declined, NotFinite, Task
from sklearnex_uxl.stock.frames import uncounted

logger = logging.getLogger("sklearnex_uxl")


_POSITIONAL = ("self", "X", "y")


def _substituted(call: Call, parts: dict[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
    args = (parts.get(name, each) for name, each in zip(_POSITIONAL, call.args, strict=False))
    return (*args, *call.args[3:]), {name: parts.get(name, value) for name, value in call.kwargs.items()}


class DaskInput(HostInput):
    is_stand_in = is_chunked = is_collection = True

    def __init__(self, X: Any) -> None:
        self._X = X
        self._parts: dict[str, ChunkedArray] = {}
        self._gathered: list[Any] | None = None

    def _with_stand_ins(self, call: Call) -> tuple[tuple[Any, ...], dict[str, Any]]:
        operate = call.on_workers(WorkerConcurrency.around(self._X), operations=True)
        source = Source(call.estimator, self._X, operate)
        named = {**dict(zip(_POSITIONAL, call.args, strict=False)), **call.kwargs}
        self._parts = {"X": source.array(0)}
        if call.override.mutates and issparse(self._parts["X"].form):
            raise Declined("sparse chunks are not supported in a fit")
        for name in ("y", "sample_weight"):
            if named.get(name) is not None and not isinstance(named[name], Number):
                self._parts[name] = source.part(named[name], name)
        return _substituted(call, self._parts)

    @uncounted
    def run(self, call: Call, attempt: Attempt) -> Any:
        method = call.override.method
        takes_parts = call.override.mutates or method in scores.METHODS
        with sklearn.config_context(array_api_dispatch=False):
            result = attempt(*(self._with_stand_ins(call) if takes_parts else (call.args, call.kwargs)))
        if self._parts and (used := self._parts["X"].source.backends):
            logger.debug("the chunks ran on %s", ", ".join(sorted(used)))
        is_prediction = is_collection(result) and "transform" not in method
        return result.compute() if is_prediction and COMPUTES_PREDICTIONS.get() else result

    def method(self, call: Call, task: Task | None, accelerated: Callable[..., Any]) -> Callable[..., Any]:
        override = call.override
        if override.method in scores.METHODS:
            scores.require_additive(call.estimator)
            return functools.partial(scores.score, override.subject, override.method)
        if task is None:
            rest = {name: value for name, value in call.kwargs.items() if name != "X"}
            query = (call, override.method, call.estimator, self._X, *call.args[2:])
            return lambda *args, **kwargs: queries.lazily(*query, **rest)
        if override.method == "fit_predict" or (override.method == "fit_transform" and override.run is None):
            return lambda *args, **kwargs: self._fit_then_answer(call)

        @uncounted
        def fit(*args: Any, **kwargs: Any) -> Any:
            if most := self._small(call, task):
                self._gathered = gather.gathered(self._collections(call), most)
            if self._gathered is not None:
                raise Declined("the collection is small")
            source = self._parts["X"].source
            source.on_counted = None if source.lengths else lambda: override.check(*args, **kwargs)
            result = accelerated(*args, **kwargs)
            return queries.as_collection(call, result, self._X) if is_chunked(result) else result

        return fit

    def _fit_then_answer(self, call: Call) -> Any:
        model = call.estimator.fit(*call.args[1:], **call.kwargs)
        return queries.lazily(call, call.override.method.removeprefix("fit_"), model, self._X)

    def _collections(self, call: Call) -> list[Any]:
        return list(filter(is_collection, (*call.args, *call.kwargs.values())))

    def _small(self, call: Call, task: Task) -> int:
        """The bytes up to which a fit that could be distributed is better made in memory."""
        override, chosen = call.override, call.settings
        answers_lazily = override.method == "fit_transform" and override.run is not None
        if answers_lazily or chosen.policy == "always" or chosen.backend == backend.NAME:
            return 0
        if task.operation in backend.ITERATIVE:
            return min(memory.spare(), backend.SMALL_FOR_MANY_PASSES)
        # Finding the size would cost a good part of the one pass.
        is_known = not math.isnan(gather.known_size(self._collections(call)))
        return min(memory.spare(), backend.SMALL_FOR_ONE_PASS) if is_known else 0

    @uncounted
    def fallback(self, call: Call, retry: Attempt) -> Any:
        collections, refusal = self._collections(call), call.refusal
        if self._gathered is None and _may_gather(call) and memory.spare():
            self._gathered = gather.gathered(collections, memory.spare())
        if self._gathered is not None:
            whole = dict(zip(map(id, collections), self._gathered, strict=True))
            if names := _plain_names(call, X := whole[id(self._X)]):
                whole[id(self._X)] = X.to_numpy()
            result = retry(*replaced(call, lambda value: whole.get(id(value), value)))
            if names:
                call.estimator.feature_names_in_ = np.array(names, object)
            return result
        call.is_superseded, name = True, type(call.estimator).__name__
        if isinstance(refusal, BadInput):
            self._raise_shape_error(call)
            raise ValueError(f"{name} cannot use this data: {refusal}")
        raise TypeError(
            f"{name}.{call.override.method} cannot be distributed over a Dask collection: {refusal}. "
            "It was not gathered. If it does fit in memory, pass the result of compute()."
        )

    def _raise_shape_error(self, call: Call) -> None:
        """Raise stock's own error. It cannot have the whole data, but can have the first rows."""
        X, cause = self._parts["X"], call.refusal.__cause__
        X.source.on_counted = None
        rows = max(1, MOST_FETCHED_VALUES // max(1, math.prod(X.shape[1:])))
        if cause is not None and len(X) > rows:
            raise cause
        if len(X) <= rows or not isinstance(call.refusal, NotFinite):
            head = dict(zip(self._parts, X.source.head(rows, *self._parts.values()), strict=True))
            args, kwargs = _substituted(call, head)
            with call.suspending_patches(), warnings.catch_warnings(action="ignore"):
                call.original(copy.deepcopy(call.estimator), *args[1:], **kwargs)

    def foresee_fallback(self, call: Call) -> tuple[Any, str | None]:
        way = "it is distributed"
        if call.refusal is not None:
            call.refusal = Declined(way := f"it cannot be distributed, and would raise: {call.refusal}")
        if not _may_gather(call):
            return None, None
        most = memory.spare() if call.refusal else self._small(call, call.route.task)
        if most and (size := gather.known_size(self._collections(call))) <= most:
            return _shaped_like, "the collection is small, so it is gathered once"
        if most and math.isnan(size):
            return (
                None,
                f"it is gathered if reading shows it to be under {most >> 20} MB, and otherwise {way}",
            )
        return None, None


def _may_gather(call: Call) -> bool:
    return call.override.mutates or call.override.needs_all_rows


def _plain_names(call: Call, X: Any) -> list[str]:
    """A gathered frame's, if the fit needs only its values. Stock's look at a frame imports for 50 ms."""
    if call.route.task is None or call.override.method != "fit" or not hasattr(X, "iloc") or X.ndim != 2:
        return []
    is_plain = X.columns.is_unique and set(map(type, names := X.columns.tolist())) == {str}
    return (
        names
        if is_plain and all(isinstance(each, np.dtype) and each.kind in "fiu" for each in X.dtypes)
        else []
    )


def _shaped_like(value: Any) -> Any:
    """A check reads only the shape and dtype, so this array takes no memory."""
    return np.broadcast_to(np.zeros((), value.dtype), value.shape) if is_collection(value) else value
