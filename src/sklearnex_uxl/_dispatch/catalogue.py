"""Every accelerated name, known without importing scikit-learn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple


class Family(NamedTuple):
    """A file in ``_estimators``, which is loaded once the program has imported `package`."""

    module: str
    package: str
    names: tuple[str, ...]


FAMILIES = (
    Family("kmeans", "sklearn.cluster", ("KMeans",)),
    Family("pca", "sklearn.decomposition", ("PCA",)),
    Family("least_squares", "sklearn.linear_model", ("LinearRegression", "Ridge")),
    Family("svm", "sklearn.svm", ("SVC", "NuSVC", "SVR", "NuSVR")),
    Family("trees.single", "sklearn.tree", ("DecisionTreeClassifier", "DecisionTreeRegressor")),
    Family(
        "trees.forests",
        "sklearn.ensemble",
        ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor"),
    ),
    Family("trees.boosting", "sklearn.ensemble", ("GradientBoostingClassifier", "GradientBoostingRegressor")),
    Family(
        "trees.histogram_boosting",
        "sklearn.ensemble",
        ("HistGradientBoostingClassifier", "HistGradientBoostingRegressor"),
    ),
    Family("trees.isolation", "sklearn.ensemble", ("IsolationForest",)),
)

FAMILY_OF = {name: family for family in FAMILIES for name in family.names}
NAMES = tuple(sorted(FAMILY_OF, key=str.lower))

_SPELLINGS = {
    spelling.lower(): name
    for name, family in FAMILY_OF.items()
    for spelling in (name, f"{family.package}.{name}")
}


def resolve(names: str | Iterable[str] | None) -> list[str]:
    """The catalogue's names for one name, several or all, given in any case, with or without a package."""
    if names is None:
        return list(NAMES)
    wanted = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    for name in wanted:
        if not isinstance(name, str) or name.lower() not in _SPELLINGS:
            raise ValueError(f"{name!r} is not accelerated. The valid names are: {', '.join(NAMES)}.")
    return [_SPELLINGS[name.lower()] for name in wanted]


def names_for(subject: object) -> list[str]:
    """The names that cover an estimator, by its class and its bases, or a function."""
    origins = [subject] if hasattr(subject, "__code__") else type(subject).__mro__
    return [
        name
        for origin in origins
        if (name := getattr(origin, "__name__", "")) in FAMILY_OF
        and f"{origin.__module__}.".startswith(f"{FAMILY_OF[name].package}.")
    ]
