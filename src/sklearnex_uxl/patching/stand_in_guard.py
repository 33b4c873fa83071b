"""Lets a stand-in through scikit-learn's validation, where stock's own method runs around our seams."""

from __future__ import annotations

from typing import Any

from sklearnex_uxl.data import validation
from sklearnex_uxl.data.chunks import is_chunked
from sklearnex_uxl.operations.contract import CURRENT_CALL
from sklearnex_uxl.operations.neighbours import require_finite
from sklearnex_uxl.operations.stand_in import StandIn
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock import validation as stock
from sklearnex_uxl.stock.decorators import function_at
from sklearnex_uxl.stock.frames import uncounted


def _passes(X: Any) -> bool:
    if not isinstance(X, StandIn) or (call := CURRENT_CALL.get()) is None:
        return False
    return call.override.run is None and not (call.data.is_chunked and call.override.run_in_chunks)


def _validating_data(original: Function) -> Function:
    @uncounted
    def wrapper(model: Any, /, **options: Any) -> Any:
        if not _passes(options["X"]) or options["validate_separately"]:
            return original(model, **options)
        checked = validation.validated(model, **options)
        X = checked[0] if isinstance(checked, tuple) else checked
        if not is_chunked(X) and options.get("ensure_all_finite", True) is True:
            require_finite(X)
        return checked

    return wrapper


def _validating_weights(original: Function) -> Function:
    @uncounted
    def wrapper(sample_weight: Any, X: Any, **options: Any) -> Any:
        if is_chunked(X) and _passes(X):
            return validation.chunked_weights(sample_weight, X, options["dtype"])
        return original(sample_weight, X, **options)

    return wrapper


def handlings() -> dict[Any, Handling]:
    wanted = {stock.VALIDATES_DATA: _validating_data, stock.VALIDATES_WEIGHTS: _validating_weights}
    return {function: handling for place, handling in wanted.items() if (function := function_at(place))}
