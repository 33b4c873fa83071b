"""Which names are accelerated now, and keeping scikit-learn's classes in step with that."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sklearnex_uxl._dispatch import families, peer
from sklearnex_uxl._dispatch.catalogue import FAMILY_OF, Family
from sklearnex_uxl._import_hook import ImportHook, is_imported, is_importing

if TYPE_CHECKING:
    from sklearnex_uxl._dispatch.sites import Place, Site

_lock = threading.RLock()
_loader = threading.Lock()  # held by the one thread that is loading families
_patched: set[str] = set()
_held: Counter[str] = Counter()  # by the blocks that are running
_loaded: dict[Family, families.Loaded] = {}
_sites: dict[Place, Site] = {}

# By package: called once that is imported, with whether anything is accelerated.
COMPANIONS: dict[str, Callable[[bool], None]] = {}


def _in_forked_child() -> None:
    global _loader
    _loader = threading.Lock()
    _lock.release()


# A fork waits, so that its child does not inherit half a patch.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_in_forked_child)


def patched() -> frozenset[str]:
    """The names that are accelerated for more than a block."""
    with _lock:
        return frozenset(_patched)


def active() -> frozenset[str]:
    with _lock:
        return frozenset(_patched | _held.keys())


def is_accelerated(name: str) -> bool:
    """Whether the name is patched, and not known to be at odds with this scikit-learn."""
    loaded = _loaded.get(FAMILY_OF[name])
    return name in active() and not (loaded and name in loaded.problems)


def _install(names: frozenset[str]) -> None:
    from sklearnex_uxl._dispatch.sites import Site, place_of

    wanted: dict[Place, dict[Any, Any]] = {}
    for loaded in list(_loaded.values()):
        for override in loaded.overrides:
            if override.name in names:
                wanted.setdefault(place_of(override), {})[override.subject] = override
                for seam in () if override.name in loaded.problems else override.seams:
                    wanted.setdefault(place_of(seam), {})[seam] = seam
    for place in _sites.keys() - wanted.keys():
        _sites.pop(place).remove()
    for place, parts in wanted.items():
        if place not in _sites:
            _sites[place] = Site(place, next(iter(parts.values())))
        listed = _sites[place].parts
        for key in listed.keys() - parts.keys():
            del listed[key]
        listed.update(parts)


def _due() -> set[Family]:
    # A family that loaded now would take scikit-learn-intelex's classes for stock's.
    families_wanted = set() if peer.has_patched() else {FAMILY_OF[name] for name in active()}
    return {family for family in families_wanted if family not in _loaded and is_imported(family.package)}


def _synchronise() -> set[str]:
    """Bring the wrappers up to date. Returns the packages that are still awaited."""
    # Loading imports, so a thread that is inside an import must not wait for it. The loader looks again
    # when it is done, and so covers what that thread, or the loading itself, brought in.
    while _due() and _loader.acquire(blocking=not is_importing()):
        try:
            for family in sorted(_due()):
                _loaded[family] = families.load(family)
        finally:
            _loader.release()
    with _lock:
        names = active()
        if any(loaded.overrides for loaded in list(_loaded.values())):
            _install(names)
        for package, notify in COMPANIONS.items():
            if is_imported(package):
                notify(bool(names))
        awaited = {FAMILY_OF[name].package for name in names if FAMILY_OF[name] not in _loaded}
        awaited |= {package for package in COMPANIONS if names and not is_imported(package)}
        _hook.wait_for(awaited)
    return awaited


_hook = ImportHook(_synchronise)


def _apply() -> None:
    # An import that another thread has begun is past the hook, so wait for its end.
    if begun := _synchronise() & sys.modules.keys():
        for package in begun:
            with suppress(ImportError, RuntimeError):  # it failed, or is waiting for this thread
                import_module(package)
        _synchronise()


def set_patched(names: Iterable[str], on: bool) -> None:
    with _lock:
        (_patched.update if on else _patched.difference_update)(names)
    _apply()


def replace(names: frozenset[str]) -> None:
    """Accelerate exactly `names` from now on, even inside blocks that a fork left open."""
    with _lock:
        _held.clear()
        _patched.clear()
        _patched.update(names)
    _apply()


@contextmanager
def holding(names: Iterable[str]) -> Iterator[None]:
    """Accelerate `names` until the block ends. Blocks may nest, and overlap across threads."""
    global _held
    counts = Counter(names)
    with _lock:
        _held += counts
    try:
        _apply()
        yield
    finally:
        with _lock:
            _held -= counts
        _synchronise()


def lending(names: frozenset[str]) -> AbstractContextManager[None]:
    """`holding`, for a task on a worker that may serve other callers too. It is free if already patched."""
    return nullcontext() if names <= patched() else holding(names)
