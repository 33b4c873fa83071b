"""Calls back when a package has been imported, so that patching imports nothing by itself."""

# Auto-loading runs this as Python starts, so it lies outside the subpackages, and imports next to nothing.
import _thread
import sys

from sklearnex_uxl._frame_stack import with_room_for_frames

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


class _Local(_thread._local):
    importing = False


_local = _Local()
_MANY_OBJECTS = 2_000
# Modules whose code has run. Python counts their import as unfinished until the callback returns.
_executed: set[str] = set()


def is_imported(package: str) -> bool:
    """Whether the package's code has run to its end."""
    module = sys.modules.get(package)
    if module is None:
        return False
    return package in _executed or not getattr(getattr(module, "__spec__", None), "_initializing", False)


def is_importing() -> bool:
    """Whether this thread is inside an import that a hook watches, its callback included."""
    return _local.importing


def _resume_collecting() -> None:
    """A large import's objects go straight to the oldest generation, unless the program has frozen some."""
    import gc

    if gc.get_count()[0] > _MANY_OBJECTS > gc.get_freeze_count():  # Python 3.12 freezes a few of its own
        gc.freeze()
        gc.unfreeze()
    gc.enable()


class _NotifyingLoader:
    def __init__(self, spec: "ModuleSpec", callback: "Callable[[], object]") -> None:
        self._spec, self._callback = spec, callback
        self._loader: Any = spec.loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    @with_room_for_frames
    def exec_module(self, module: "ModuleType") -> None:
        import gc

        module.__loader__ = self._spec.loader = self._loader
        _executed.discard(self._spec.name)
        before, _local.importing = _local.importing, True
        # Importing scikit-learn makes next to no garbage, and looking for it takes longer than our patch.
        if pauses := gc.isenabled() and self._spec.name.partition(".")[0] == "sklearn":
            gc.disable()
        try:
            self._loader.exec_module(module)
            _executed.add(self._spec.name)
            self._callback()
        finally:
            _local.importing = before
            if pauses:
                _resume_collecting()


class ImportHook:
    """On ``sys.meta_path`` only while it has packages to wait for.

    It calls back once the outermost import from their library ends. scikit-learn's packages import each
    other, and until then some of them are half made.
    """

    def __init__(self, callback: "Callable[[], object]") -> None:
        self._callback = callback
        self._libraries: set[str] = set()

    def wait_for(self, packages: "Iterable[str]") -> None:
        self._libraries = {package.partition(".")[0] for package in packages}
        if self._libraries and self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        elif not self._libraries and self in sys.meta_path:
            # A new list: another thread may be in the middle of the old one.
            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]

    def find_spec(
        self, name: str, path: "Sequence[str] | None", target: "ModuleType | None" = None
    ) -> "ModuleSpec | None":
        if _local.importing or name.partition(".")[0] not in self._libraries:
            return None
        finders = list(sys.meta_path)
        for finder in finders[finders.index(self) + 1 :] if self in finders else ():
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _NotifyingLoader(spec, self._callback)  # type: ignore[assignment]
                return spec
        return None
