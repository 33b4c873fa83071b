"""Which names are accelerated now, and keeping scikit-learn's classes in step with that."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from sklearnex_uxl._dispatch import families
from sklearnex_uxl._dispatch.catalogue import FAMILY_OF, Family
from sklearnex_uxl._dispatch.import_hook import ImportHook, is_imported

if TYPE_CHECKING:
    from sklearnex_uxl._dispatch.sites import Place, Site

_lock = threading.RLock()
_patched: set[str] = set()
_held: Counter[str] = Counter()  # by the blocks that are running
_loaded: dict[Family, families.Loaded] = {}
_sites: dict[Place, Site] = {}

# By package: called once that is imported, with whether anything is accelerated.
COMPANIONS: dict[str, Callable[[bool], None]] = {}


def _new_lock() -> None:
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_new_lock)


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


_loading = threading.local()


def _synchronise() -> None:
    # Loading imports, so it runs outside the lock: another thread may need that to finish an import.
    # A family's own imports can come back here, and the outer pass then covers what they brought in.
    if getattr(_loading, "busy", False):
        return
    _loading.busy = True
    try:
        while due := [
            f for name in active() if (f := FAMILY_OF[name]) not in _loaded and is_imported(f.package)
        ]:
            _loaded[due[0]] = families.load(due[0])
    finally:
        _loading.busy = False
    with _lock:
        names = active()
        if _loaded:
            _install(names)
        for package, notify in COMPANIONS.items():
            if is_imported(package):
                notify(bool(names))
        needed = {FAMILY_OF[name].package for name in names} | (COMPANIONS.keys() if names else set())
        _hook.wait_for({package for package in needed if not is_imported(package)})


_hook = ImportHook(_synchronise)


def set_patched(names: Iterable[str], patched: bool) -> None:
    with _lock:
        (_patched.update if patched else _patched.difference_update)(names)
    _synchronise()


@contextmanager
def holding(names: Iterable[str]) -> Iterator[None]:
    """Accelerate `names` until the block ends. Blocks may nest, and overlap across threads."""
    global _held
    counts = Counter(names)
    with _lock:
        _held += counts
    try:
        _synchronise()
        yield
    finally:
        with _lock:
            _held -= counts
        _synchronise()
