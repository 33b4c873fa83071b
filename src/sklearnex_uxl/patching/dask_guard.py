"""In programs that import Dask: stock's code gathers no collection unannounced, and can use lazy results."""

from __future__ import annotations

import math
import warnings
from typing import Any

from sklearnex_uxl._import_hook import is_imported
from sklearnex_uxl.data.chunks import COMPUTES_PREDICTIONS, is_collection
from sklearnex_uxl.dispatch import registry, settings
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock import dask_guard as stock
from sklearnex_uxl.stock.decorators import function_at
from sklearnex_uxl.stock.frames import uncounted


def _announce(estimator: Any) -> None:
    chosen = settings.current()
    if chosen.backend == registry.STOCK:
        return
    name = estimator if isinstance(estimator, str | None) else type(estimator).__name__
    message = (
        f"{name or 'This call'} cannot be distributed, so scikit-learn gathers the whole Dask collection "
        "into this process. If that is meant, pass the result of compute()."
    )
    if chosen.strict:
        raise RuntimeError(f"strict is set, and {message}")
    warnings.warn(message, UserWarning, stacklevel=2)


def _announcing(original: Function) -> Function:
    @uncounted
    def wrapper(array: Any, *args: Any, **options: Any) -> Any:
        # A metric's vectors are small beside X, and there is no other way to get that metric.
        if is_collection(array) and (array.ndim > 1 or options.get("estimator") is not None):
            _announce(options.get("estimator"))
        return original(array, *args, **options)

    return wrapper


def _find_length(array: Any) -> None:
    """A prediction for a frame has chunks of unknown length, where stock's has a length."""
    if is_collection(array) and hasattr(array, "compute_chunk_sizes") and any(map(math.isnan, array.shape)):
        array.compute_chunk_sizes()


def _counting(original: Function) -> Function:
    @uncounted
    def wrapper(x: Any) -> Any:
        _find_length(x)
        return original(x)

    return wrapper


def _leaving_frames(original: Function) -> Function:
    @uncounted
    def wrapper(method: str, data_to_wrap: Any, *args: Any, **kwargs: Any) -> Any:
        # Each of its chunks has been through `set_output` already.
        if is_collection(data_to_wrap) and hasattr(data_to_wrap, "columns"):
            return data_to_wrap
        return original(method, data_to_wrap, *args, **kwargs)

    return wrapper


def _aligning(original: Function) -> Function:
    @uncounted
    def wrapper(model: Any, Xs: Any, **options: Any) -> Any:
        for part in Xs:
            _find_length(part)
        return original(model, Xs, **options)

    return wrapper


def _computing(original: Function) -> Function:
    @uncounted
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        token = COMPUTES_PREDICTIONS.set(True)
        try:
            return original(*args, **kwargs)
        finally:
            COMPUTES_PREDICTIONS.reset(token)

    return wrapper


_GUARDS = (
    (stock.CONVERTS_INPUT, _announcing),
    (stock.COUNTS_ROWS, _counting),
    (stock.WRAPS_OUTPUT, _leaving_frames),
    (stock.STACKS_COLUMNS, _aligning),
    (stock.COMBINES_PREDICTIONS, _computing),
)


def handlings() -> dict[Any, Handling]:
    """For the packages that are imported."""
    return {
        function: handling
        for places, handling in _GUARDS
        for package in filter(is_imported, places)
        for function in filter(None, map(function_at, places[package]))
    }
