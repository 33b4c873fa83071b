"""Calls back when a package has been imported, so that patching imports nothing by itself."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any


def is_imported(package: str) -> bool:
    """Whether the package's import has finished."""
    module = sys.modules.get(package)
    if module is None:
        return False
    return getattr(module.__spec__, "_sklearnex_uxl_done", False) or not getattr(
        module.__spec__, "_initializing", False
    )


class _NotifyingLoader:
    def __init__(self, spec: ModuleSpec, callback: Callable[[], None]) -> None:
        self._spec, self._callback = spec, callback
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        module.__loader__ = self._spec.loader = self._loader
        self._loader.exec_module(module)
        # Python counts the import as running until this returns.
        vars(self._spec)["_sklearnex_uxl_done"] = True
        try:
            self._callback()
        finally:
            del vars(self._spec)["_sklearnex_uxl_done"]


class ImportHook:
    """On ``sys.meta_path`` only while it has packages to wait for."""

    def __init__(self, callback: Callable[[], None]) -> None:
        self._callback = callback
        self._packages: Collection[str] = ()

    def wait_for(self, packages: Collection[str]) -> None:
        self._packages = packages
        if packages and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        elif not packages and self in sys.meta_path:
            # A new list: another thread may be in the middle of the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in self._packages or self not in (finders := list(sys.meta_path)):
            return None
        for finder in finders[finders.index(self) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _NotifyingLoader(spec, self._callback)  # type: ignore[assignment]
                return spec
        return None
