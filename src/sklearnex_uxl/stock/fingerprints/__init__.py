"""Whether the code that a method would run is the code that we tested against."""

from __future__ import annotations

import functools
import inspect
from typing import Any

import sklearn

from sklearnex_uxl.stock.decorators import layers, origin
from sklearnex_uxl.stock.fingerprints import source, table
from sklearnex_uxl.stock.fingerprints.bindings import Snapshot


@functools.cache
def _is_as_released(file: str) -> bool:
    """An installation without its sources, such as a frozen program, is taken at its version's word."""
    if (found := source.file_digest(file)) is None:
        return sklearn.__version__ == table.load()["release"]
    return found == table.load()["files"][file]


class Fingerprint:
    """That of one method, or function, and of all the steps of it that we bypass."""

    def __init__(self, subject: Any, method: str, function: Any) -> None:
        """`function` is the one that we intercept."""
        self._subject, self._function = subject, function
        self._label = table.label_of(subject, method)
        self._known = table.known(self._label)
        self._snapshot: Snapshot | None = None
        bindings = (binding.partition(":")[2] for binding, _ in self._known.bindings) if self._known else ()
        own = (path.partition(".") for path in bindings)
        self._steps = frozenset(name for owner, _, name in own if owner == subject.__name__ and name)

    def changed(self) -> str | None:
        """How this release differs, in its source."""
        if self._function is None:
            return f"this scikit-learn has no {self._label}"
        if self._known is None or origin(layers(self._function)[-1]) != f"sklearn.{self._known.function}":
            return f"this scikit-learn changed {self._label}"
        differing = []
        for definition, expected in self._known.definitions:
            file, _, name = definition.partition(":")
            if not _is_as_released(file) and (found := source.fingerprint(file, name)) != expected:
                differing.append((bool(found), name or file))
        if not differing:
            return None
        exists, name = min(differing, key=lambda each: each[0])
        return f"this scikit-learn {'changed' if exists else 'has no'} {name}"

    def replaced(self, estimator: Any) -> str | None:
        """Which step the program has replaced: in scikit-learn, in a subclass, or on the estimator."""
        assert self._known is not None
        if (snapshot := self._snapshot) is None or not snapshot.is_current():
            snapshot = self._snapshot = Snapshot(self._known.bindings)
        if snapshot.replaced:
            return f"{snapshot.replaced} has been replaced or wrapped"
        if estimator is None or (
            type(estimator) is self._subject and self._steps.isdisjoint(vars(estimator))
        ):
            return None
        inherited = self._subject.__mro__
        for holder in (estimator, *(cls for cls in type(estimator).__mro__ if cls not in inherited)):
            for name in sorted(self._steps.intersection(vars(holder))):
                if inspect.getattr_static(estimator, name) is not inspect.getattr_static(self._subject, name):
                    return f"{type(estimator).__name__} overrides {name}"
        return None
