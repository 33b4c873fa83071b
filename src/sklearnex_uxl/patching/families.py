"""Loads a family's overrides, and checks them against the installed scikit-learn."""

from __future__ import annotations

import functools
import importlib
import itertools
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from sklearnex_uxl.dispatch import forks, loading
from sklearnex_uxl.patching import originals
from sklearnex_uxl.patching.catalogue import FAMILY_OF, Family
from sklearnex_uxl.stock.decorators import is_stock

if TYPE_CHECKING:
    from sklearnex_uxl.dispatch.override import Override
    from sklearnex_uxl.stock.fingerprints import Fingerprint

# Given a Dask collection, these are distributed or refused for every estimator, accelerated or not.
ALWAYS_CHUNKED = ("fit", "transform", "inverse_transform")


class Loaded(NamedTuple):
    overrides: tuple[Override, ...]
    failure: str | None = None  # why there are none


def replaced_name(family: Family) -> str | None:
    """A public name that now holds something else. A family that loaded now would take that for stock's."""
    now = vars(sys.modules[family.package])
    others = (name for name in family.names if name in now and not is_stock(now[name]))
    return next((name for name in others if not is_stock(originals.original(family.package, name))), None)


@functools.cache
@forks.delayed()
def load(family: Family) -> Loaded:
    """Never raises, since it runs inside the program's own call or ``import``."""
    try:
        with originals.in_place():
            return _load(family)
    except Exception as error:
        return Loaded((), loading.damaged(error))


def _load(family: Family) -> Loaded:
    from sklearnex_uxl.dispatch.override import Override
    from sklearnex_uxl.dispatch.pipeline import not_accelerated

    importlib.import_module("sklearnex_uxl.patching.wrappers")  # here, where damage is caught
    try:
        declared = importlib.import_module(f"sklearnex_uxl.estimators.{family.module}").OVERRIDES
    except (ImportError, AttributeError) as error:
        if (error.name or "").startswith("sklearnex_uxl"):
            raise
        reason = f"this scikit-learn lacks something that is needed ({error})"
        for name in family.names:
            loading.logger.warning("%s stays stock: %s", name, reason)
        return Loaded((), reason)
    if not all(is_stock(override.subject) for override in declared):
        return Loaded((), "one of the functions that it is accelerated with had been replaced")
    named = {(override.subject, override.method) for override in declared}
    entries = {
        (override.subject, method): replace(override, method=method, run=None, seams=(), is_entry=True)
        for override in declared
        for method in override.entry_methods
    }
    for override, method in itertools.product(() if family.auxiliary else declared, ALWAYS_CHUNKED):
        entry = Override(override.subject, method, not_accelerated, accepts=override.accepts, is_entry=True)
        entries.setdefault((override.subject, method), entry)
    return Loaded((*declared, *(entries[at] for at in entries if hasattr(*at) and at not in named)))


@functools.cache
def load_guard(name: str) -> Callable[[], dict[Any, Any]]:
    """What lists the hooks of a module of this package. Like `load`, it never raises."""
    try:
        return importlib.import_module(f"{__package__}.{name}").handlings
    except Exception as error:
        loading.damaged(error)
        return dict


@functools.cache
@loading.undisturbed()
def _fingerprint(override: Override) -> Fingerprint:
    from sklearnex_uxl.patching.wrappers import function_of
    from sklearnex_uxl.stock.fingerprints import Fingerprint

    return Fingerprint(override.subject, override.method, function_of(override))


def problem(name: str) -> str | None:
    """Why a name cannot be accelerated with the installed scikit-learn, which this imports."""
    importlib.import_module((family := FAMILY_OF[name]).package)
    if f"sklearnex_uxl.estimators.{family.module}" not in sys.modules and (other := replaced_name(family)):
        return f"{family.package}.{other} has been replaced"
    return release_change(name)


@functools.cache
@forks.delayed()
def release_change(name: str) -> str | None:
    """It reads scikit-learn's source, so it is asked at a name's first use, not while patching."""
    overrides, failure = load(FAMILY_OF[name])
    try:
        changes = [_fingerprint(each).changed() for each in overrides if each.name == name]
    except (OSError, ValueError, ImportError, SyntaxError) as error:
        return loading.damaged(error)
    if reason := next(filter(None, changes), None):
        loading.logger.warning("%s stays stock: %s", name, reason)
    return failure or reason


def unknown_code(override: Override, estimator: Any, *, in_chunks: bool = False) -> str | None:
    """Which step of stock's method the program has replaced.

    A fit in chunks cannot turn to stock halfway, so the fits that it may call are checked beforehand.
    """
    if not in_chunks:
        return _fingerprint(override).replaced(estimator)
    fits = (at for at in load(FAMILY_OF[override.name]).overrides if at.name == override.name and at.mutates)
    return next(filter(None, (_fingerprint(each).replaced(estimator) for each in fits)), None)
