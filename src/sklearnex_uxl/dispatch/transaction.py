"""Takes back what an attempt did, so that stock finds the estimator and its generator as they were."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np

from sklearnex_uxl.operations.contract import Declined


class Transaction:
    """It is undone by `Declined`, and with `on_any_error` by every exception.

    Without an `estimator` it watches only generators. A fit that `continues` an earlier one may change
    arrays and lists in place, so their contents are kept too.
    """

    def __init__(self, estimator: Any, *, continues: bool, on_any_error: bool) -> None:
        self._estimator, self._on_any_error = estimator, on_any_error
        self._attributes = {} if estimator is None else dict(vars(estimator))
        self._contents = [
            (value, copy.copy(value))
            for name, value in (self._attributes.items() if continues else ())
            if (name[0] == "_" or name[-1] == "_") and _is_writeable(value)
        ]
        self._undo: list[Callable[[], object]] = []

    def watch(self, generator: np.random.RandomState) -> None:
        state = generator.get_state(legacy=False)
        self._undo.append(lambda: generator.set_state(state))

    def discard(self, name: str) -> None:
        """Free a large attribute of an earlier fit for good, once stock too would have replaced it."""
        vars(self._estimator).pop(name, None)
        self._attributes.pop(name, None)

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if error is not None and (self._on_any_error or isinstance(error, Declined)):
            for action in reversed(self._undo):
                action()
            for value, contents in self._contents:
                value[... if isinstance(value, np.ndarray) else slice(None)] = contents
            if self._estimator is not None:
                vars(self._estimator).clear()
                vars(self._estimator).update(self._attributes)
        self._attributes, self._contents = {}, []


def _is_writeable(value: Any) -> bool:
    return type(value) is list or (type(value) is np.ndarray and value.flags.writeable)
