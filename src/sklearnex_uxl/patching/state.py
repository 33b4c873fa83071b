"""Which names are accelerated now, and keeping scikit-learn's classes in step with that."""

from __future__ import annotations

import functools
import operator
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sklearnex_uxl._import_hook import ImportHook, is_imported, is_importing
from sklearnex_uxl.dispatch import forks, spans
from sklearnex_uxl.patching import catalogue, families, first_calls, hooks, intelex, originals
from sklearnex_uxl.patching.catalogue import FAMILY_OF, Family

if TYPE_CHECKING:
    from sklearnex_uxl.patching.wrappers import Site

_lock = forks.safe_lock()
_loader = threading.Lock()  # held by the one thread that is loading families
_patched: set[str] = set()
_held: Counter[str] = Counter()  # by the blocks that are running
# The name that covers each of our own classes and functions. They are accelerated with the patch off too.
_drop_ins: dict[Any, str] = {}
_ready: set[Family] = set()  # their packages are imported
_called: set[Family] = set()
_is_busy = False  # whether the program has called scikit-learn enough to gain from the shortcuts
_loaded: dict[Family, families.Loaded] = {}
_sites: dict[Any, Site] = {}  # by stock's function
_installed: dict[Any, Any] = {}  # what they now act for

_extras: Counter[Callable[[], Any]] = Counter()  # what lists other hooks, by the blocks that want them

# By package: called once that is imported, with whether anything is accelerated.
on_import: dict[str, Callable[[bool], None]] = {}


def patched() -> frozenset[str]:
    """The names that are accelerated for more than a block."""
    with _lock:
        return frozenset(_patched)


def active() -> frozenset[str]:
    with _lock:
        return frozenset(_patched | _held.keys())


def is_active(name: str) -> bool:
    return name in _patched or name in _held


def is_accelerated(name: str) -> bool:
    """Whether the name is patched, and not known to be at odds with this scikit-learn."""
    return name in active() and not (is_imported(FAMILY_OF[name].package) and families.problem(name))


def drop_in_names(estimator: Any) -> set[str]:
    return {_drop_ins[cls] for cls in type(estimator).__mro__ if cls in _drop_ins}


def _hooked() -> frozenset[str]:
    with _lock:
        return active().union(_drop_ins.values())


class Patching:
    """What the pipeline, which lies below this layer, is told of it."""

    release_change = staticmethod(families.release_change)
    unknown_code = staticmethod(families.unknown_code)

    @staticmethod
    def patch_for(estimator: Any) -> Callable[[], AbstractContextManager[None]]:
        names = active().intersection(catalogue.names_for(estimator))
        return functools.partial(ensure_patched, names | drop_in_names(estimator))


@functools.lru_cache(4)
def _parts(
    names: frozenset[str], loaded: tuple[Family, ...], drop_ins: tuple[Any, ...]
) -> dict[Any, dict[Any, Any]]:
    """For each of stock's functions, what acts in it."""
    from sklearnex_uxl.patching.wrappers import function_of

    wanted: dict[Any, dict[Any, Any]] = {}
    for override in (override for family in loaded for override in _loaded[family].overrides):
        own = [drop_in for drop_in in drop_ins if _drop_ins[drop_in] == override.name]
        for subject in own + [override.subject, override.base or override.subject] * (override.name in names):
            wanted.setdefault(function_of(override), {})[subject] = override
            for seam in override.seams:
                wanted.setdefault(function_of(seam), {})[seam] = seam
    wanted.pop(None, None)
    return wanted


def _install(names: frozenset[str]) -> None:
    from sklearnex_uxl.patching.wrappers import Site

    global _installed
    if (wanted := _parts(names, tuple(_loaded), tuple(_drop_ins))) is _installed:
        return
    for function in wanted.keys() - _sites.keys():
        _sites[function] = Site(next(iter(wanted[function].values())), Patching())
    for function, site in _sites.items():
        site.act_for(wanted.get(function, {}))
    hooks.apply("overrides", {site.target: site.handling for site in _sites.values() if site.parts})
    _installed = wanted


def _install_guards(names: frozenset[str]) -> None:
    """Hooks in the rest of scikit-learn. Each costs its callers a little, so it waits until it is needed."""
    has_dask = bool(names) and is_imported("dask")
    has_shortcuts = not catalogue.AUXILIARY.isdisjoint(active())
    is_counting = has_shortcuts and not (_is_busy or _extras)
    hooks.apply("count", first_calls.counting_checks(_get_busy) if is_counting else {})
    needed = {
        "stock_callers": any(FAMILY_OF[name] in _ready for name in names & catalogue.FUNCTIONS),
        "repeated_walks": is_imported("sklearn.inspection")
        and any(FAMILY_OF[name].package in ("sklearn.ensemble", "sklearn.tree") for name in names),
        "shortcuts": has_shortcuts and not is_counting,
        "dask_guard": has_dask,
        # We import that package when a call first brings another library's array.
        "stand_in_guard": has_dask or (bool(names) and is_imported("array_api_compat")),
    }
    for guard, is_needed in needed.items():
        hooks.apply(f"guard {guard}", families.load_guard(guard)() if is_needed else {})


def _note_ready() -> None:
    originals.remember()
    # A family would take scikit-learn-intelex's classes for stock's.
    wanted = set() if intelex.has_patched() else {FAMILY_OF[name] for name in _hooked()} - _ready
    _ready.update(each for each in wanted if is_imported(each.package) and not families.replaced_name(each))


def _due() -> set[Family]:
    with _lock:
        _note_ready()
        return (_ready & _called) - _loaded.keys()


def _get_busy() -> None:
    global _is_busy
    _is_busy = True
    _synchronise()


def _load(called: set[Family]) -> bool:
    with _lock:
        _called.update(called)
    with spans.aside(spans.LOADING):
        _synchronise()
    return called <= _loaded.keys()


@forks.delayed()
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
        names = _hooked()
        idle = _ready - _loaded.keys()
        if any(loaded.overrides for loaded in list(_loaded.values())):
            _install(active())
        waiting = frozenset(name for name in active() if FAMILY_OF[name] in idle)
        hooks.apply("waiting", first_calls.handlings(waiting, _load))
        hooks.apply("timers", functools.reduce(operator.or_, [listing() for listing in _extras], {}))
        if is_imported("sklearn"):
            _install_guards(names)
        for package, notify in list(on_import.items()):
            if is_imported(package):
                notify(bool(names))
        awaited = {FAMILY_OF[name].package for name in names if FAMILY_OF[name] not in _ready}
        # Any module of scikit-learn's may need a guard.
        others = (*on_import, "dask", "array_api_compat", "sklearn.*") if names or _extras else ()
        awaited |= {package for package in others if not is_imported(package)}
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


def add_drop_in(drop_in: Any, name: str) -> None:
    """Accelerate a subclass, or a function's wrapper, from now on. Stock's own class or function is not."""
    with _lock:
        _drop_ins[drop_in] = name
        _called.add(FAMILY_OF[name])
    _apply()


def replace(names: frozenset[str]) -> None:
    """Accelerate exactly `names` from now on, even inside blocks that a fork left open."""
    with _lock:
        _held.clear()
        _patched.clear()
        _patched.update(names)
    _apply()


@contextmanager
def temporarily_patched(names: Iterable[str]) -> Iterator[None]:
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


def add_hooks(listing: Callable[[], Any]) -> None:
    """Put hooks around the overrides, also in the modules that are imported later."""
    with _lock:
        _extras[listing] += 1
    _synchronise()


def remove_hooks(listing: Callable[[], Any]) -> None:
    global _extras
    with _lock:
        _extras -= Counter([listing])
    _synchronise()


def is_observed() -> bool:
    return bool(_extras)


def ensure_patched(names: frozenset[str]) -> AbstractContextManager[None]:
    """For a task on a worker that may serve other callers too. It is free if already patched."""
    return nullcontext() if names <= patched() else temporarily_patched(names)
