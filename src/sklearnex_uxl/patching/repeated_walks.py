"""Marks the steps of ``sklearn.inspection`` in which a model predicts many times, to repack it once."""

from __future__ import annotations

from types import FunctionType
from typing import Any

from sklearnex_uxl.operations.trees import REPEATED_WALKS
from sklearnex_uxl.patching.hooks import Function, Handling
from sklearnex_uxl.stock.decorators import function_at
from sklearnex_uxl.stock.frames import uncounted
from sklearnex_uxl.stock.scorers import REPEATED_PREDICTIONS


def _marking(original: Function) -> Function:
    @uncounted
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        outer = REPEATED_WALKS.get()
        token = REPEATED_WALKS.set({} if outer is None else outer)
        try:
            return original(*args, **kwargs)
        finally:
            REPEATED_WALKS.reset(token)

    return wrapper


def handlings() -> dict[FunctionType, Handling]:
    return dict.fromkeys(filter(None, map(function_at, REPEATED_PREDICTIONS)), _marking)
