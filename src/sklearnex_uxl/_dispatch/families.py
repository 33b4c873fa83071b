"""Loads a family's overrides, and checks them against the installed scikit-learn."""

from __future__ import annotations

import functools
import importlib
import itertools
import logging
from typing import TYPE_CHECKING, NamedTuple

from sklearnex_uxl._dispatch import loading
from sklearnex_uxl._dispatch.catalogue import FAMILY_OF, Family

if TYPE_CHECKING:
    from sklearnex_uxl._dispatch.override import Override

logger = logging.getLogger("sklearnex_uxl")

# Given a Dask collection, these are distributed or refused for every estimator, accelerated or not.
_ALWAYS_CHUNKED = ("fit", "inverse_transform")


class Loaded(NamedTuple):
    overrides: tuple[Override, ...]  # those whose own method can be wrapped
    problems: dict[str, str]  # by name: why it stays stock


@functools.cache
def load(family: Family) -> Loaded:
    """Never raises, since it runs inside the program's own ``import``."""
    try:
        return _load(family)
    except Exception as error:
        return Loaded((), dict.fromkeys(family.names, loading.damaged(error)))


def _load(family: Family) -> Loaded:
    from sklearnex_uxl._dispatch.call import INCOMPATIBLE
    from sklearnex_uxl._dispatch.override import Override
    from sklearnex_uxl._dispatch.sites import mismatch, place_of
    from sklearnex_uxl._stock.needs import unmet

    problems: dict[str, str] = {}
    try:
        declared = importlib.import_module(f"sklearnex_uxl._estimators.{family.module}").OVERRIDES
    except (ImportError, AttributeError) as error:
        if (error.name or "").startswith("sklearnex_uxl"):
            raise
        declared = ()
        problems = dict.fromkeys(family.names, f"this scikit-learn lacks something that is needed ({error})")
    for override in declared:
        for part in (override, *override.seams):
            if reason := mismatch(part) or unmet(family.module, override.subject, override.skips):
                problems.setdefault(override.name, reason)
    wrappable, named = [], {(override.subject, override.method) for override in declared}
    relays = {
        (override.subject, method): Override(override.subject, method, override.check, relays=True)
        for override in declared
        for method in override.serves
        if (override.subject, method) not in named
    }
    for override, method in itertools.product(declared, _ALWAYS_CHUNKED):
        if hasattr(override.subject, method) and (override.subject, method) not in named:
            relay = Override(override.subject, method, override.check, relays=True, only_chunked=True)
            relays.setdefault((override.subject, method), relay)
    for override in (*declared, *relays.values()):
        if override.name in problems:
            INCOMPATIBLE[override] = problems[override.name]
        try:
            place_of(override)
        except AttributeError:
            continue
        wrappable.append(override)
    for name, reason in problems.items():
        logger.warning("%s stays stock: %s", name, reason)
    return Loaded(tuple(wrappable), problems)


def problem(name: str) -> str | None:
    """Why a name cannot be accelerated with the installed scikit-learn, which this imports."""
    importlib.import_module(FAMILY_OF[name].package)
    return load(FAMILY_OF[name]).problems.get(name)
