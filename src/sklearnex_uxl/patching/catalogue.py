"""Every accelerated name, known without importing scikit-learn."""

from __future__ import annotations

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple


class Family(NamedTuple):
    """A module under ``estimators``, which is loaded at the first call of one of its names."""

    module: str
    names: tuple[str, ...]
    auxiliary: bool

    @property
    def package(self) -> str:
        return f"sklearn.{self.module.partition('.')[0]}"


# `python -m tests.fingerprints` writes it, from the modules that have OVERRIDES.
INDEX = Path(__file__).with_name("catalogue.json")

_INDEXED = json.loads(INDEX.read_bytes())

FAMILIES = tuple(
    Family(module, tuple(names), kind == "auxiliary")
    for kind, modules in _INDEXED.items()
    for module, names in modules.items()
)
# Those that are accelerated, or that do their work by calling one that is. A function has none.
METHODS: dict[str, list[str]] = {
    name: methods
    for modules in _INDEXED.values()
    for names in modules.values()
    for name, methods in names.items()
}
FAMILY_OF = {name: family for family in FAMILIES for name in family.names}
NAMES = tuple(sorted(FAMILY_OF, key=str.lower))
AUXILIARY = frozenset(name for name in NAMES if FAMILY_OF[name].auxiliary)
# These are accelerated only for the user's own calls.
FUNCTIONS = frozenset(filter(str.islower, NAMES)) - AUXILIARY
# The names that cover other packages' classes on these bases of scikit-learn's.
_BASES = {"ForestClassifier": "RandomForestClassifier", "ForestRegressor": "RandomForestRegressor"}


def dotted(name: str) -> str:
    """Where a program imports it from, such as ``sklearn.svm.SVC``."""
    family = FAMILY_OF[name]
    if family.module == "feature_extraction.text":
        return f"sklearn.{family.module}.{name}"
    is_deeper = ".pairwise." in family.module and not name.startswith(("pairwise_", "euclidean_"))
    return f"{family.package}{'.pairwise' * is_deeper}.{name}"


_SPELLINGS = {
    spelling.lower(): name
    for name, family in FAMILY_OF.items()
    for spelling in (name, f"{family.package}.{name}", dotted(name))
}


class NameMap(dict[str, Any]):
    """A dictionary by accelerated name, in which any spelling finds the entry."""

    def __missing__(self, spelling: str) -> Any:
        for key, value in self.items():
            if _SPELLINGS[key.lower()] == _SPELLINGS.get(str(spelling).lower()):
                return value
        raise KeyError(spelling)

    def __contains__(self, spelling: object) -> bool:
        return _SPELLINGS.get(str(spelling).lower()) in resolve(self)

    def get(self, spelling: str, default: Any = None) -> Any:
        return self[spelling] if spelling in self else default  # noqa: SIM401


def listed(names: str | Iterable[str]) -> list[str]:
    return list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def resolve(names: str | Iterable[str] | None) -> list[str]:
    """The catalogue's names for one name, several or all, given in any case, with or without a package."""
    if names is None:
        return list(NAMES)
    wanted = listed(names)
    for name in wanted:
        if not isinstance(name, str) or name.lower() not in _SPELLINGS:
            raise ValueError(f"{name!r} is not accelerated. The valid names are: {', '.join(NAMES)}.")
    return [_SPELLINGS[name.lower()] for name in wanted]


def names_for(subject: object) -> list[str]:
    """The names that cover an estimator, by its class and its bases, or a function."""
    return _covering([subject]) if hasattr(subject, "__code__") else names_of_class(type(subject))


def names_of_class(cls: type) -> list[str]:
    return _covering(cls.__mro__)


def _covering(origins: Iterable[Any]) -> list[str]:
    own = [(getattr(origin, "__name__", ""), f"{origin.__module__}.") for origin in origins]

    def covering(names: Iterable[tuple[str, str]]) -> list[str]:
        known = ((name, module) for name, module in names if name in FAMILY_OF)
        return [name for name, module in known if module.startswith(f"{FAMILY_OF[name].package}.")]

    return covering(own) or covering((_BASES.get(name, ""), module) for name, module in own)
