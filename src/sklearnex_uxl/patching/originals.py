"""What scikit-learn's modules held when we first saw them.

A family loads at its first call, and keeps the helpers that it imports. A test's mock must not be among them.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from operator import is_not
from typing import Any

from sklearnex_uxl._import_hook import is_imported
from sklearnex_uxl.stock.decorators import is_ours

# By module: its namespace, and a copy.
_seen: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {}
_passed: set[str] = set()  # those, and other packages' modules


def remember() -> None:
    for name in () if _passed.issuperset(sys.modules) else sys.modules.keys() - _passed:
        if not name.startswith("sklearn."):
            _passed.add(name)
        elif is_imported(name):
            _seen[name] = (own := vars(sys.modules[name])), dict(own)
            _passed.add(name)


def modules() -> tuple[str, ...]:
    """Those of scikit-learn's that were imported when we last looked."""
    return tuple(_seen)


def names_in(module: str) -> dict[str, Any]:
    return _seen[module][1]


def original(module: str, name: str) -> Any:
    return _seen[module][1].get(name) if module in _seen else None


def _replaced() -> Iterator[tuple[dict[str, Any], str, Any, Any]]:
    for namespace, before in list(_seen.values()):
        if any(map(is_not, list(namespace.values()), before.values())):
            for name, old in before.items():
                new = namespace.get(name, old)
                is_stocks = callable(old) and str(getattr(old, "__module__", "")).startswith("sklearn.")
                if new is not old and is_stocks and not is_ours(new):
                    yield namespace, name, old, new


@contextmanager
def in_place() -> Iterator[None]:
    """For a block, put back the functions and classes that the program has replaced since."""
    replaced = list(_replaced())
    for namespace, name, old, _ in replaced:
        namespace[name] = old
    try:
        yield
    finally:
        for namespace, name, old, new in replaced:
            if namespace.get(name) is old:
                namespace[name] = new
