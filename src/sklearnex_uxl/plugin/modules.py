"""Fills modules such as ``sklearnex_uxl.cluster``, which scikit-learn-intelex's users import from."""

from __future__ import annotations

import importlib
import importlib.abc
import importlib.util
from types import ModuleType
from typing import Any

from sklearnex_uxl.patching import catalogue, state
from sklearnex_uxl.plugin import drop_ins, logs
from sklearnex_uxl.plugin import workers as workers  # carries the settings into joblib's tasks

_ROOT = "sklearnex_uxl"
_FORESTS = ("RandomForestClassifier", "RandomForestRegressor", "ExtraTreesClassifier", "ExtraTreesRegressor")
# scikit-learn-intelex's own parameters, with its defaults. Every estimator also has ``n_jobs``.
_EXTRAS: dict[str, dict[str, Any]] = {
    **{name: {"max_bins": 256, "min_bin_size": 1} for name in _FORESTS},
    "IncrementalPCA": {"svd_solver": "covariance_eigh"},
    "train_test_split": {"rng": "OPTIMIZED_MT19937"},
}
# The estimators that scikit-learn lacks: where each is defined, and whose queries it inherits.
_OWN = {
    "basic_statistics.BasicStatistics": ("statistics", None),
    "basic_statistics.IncrementalBasicStatistics": ("statistics", None),
    "covariance.IncrementalEmpiricalCovariance": ("covariance", "EmpiricalCovariance"),
    "linear_model.IncrementalLinearRegression": ("linear", "LinearRegression"),
    "linear_model.IncrementalRidge": ("linear", "LinearRegression"),
}
_NOT_ACCELERATED = ("dummy.DummyRegressor", "utils.assert_all_finite")
PLACES = (
    *(
        catalogue.dotted(name).removeprefix("sklearn.")
        for name in catalogue.NAMES
        if name not in catalogue.AUXILIARY
    ),
    "metrics.roc_auc_score",
    *_OWN,
    *_NOT_ACCELERATED,
)


_made: dict[str, Any] = {}


def _make(place: str) -> Any:
    package, _, name = place.rpartition(".")
    if place in _OWN:
        source, covering = _OWN[place]
        made = getattr(importlib.import_module(f"{_ROOT}.estimators.incremental.{source}"), name)
    else:
        stock = getattr(importlib.import_module(f"sklearn.{package}"), name)
        make = drop_ins.subclass if isinstance(stock, type) else drop_ins.Wrapper
        made = make(stock, f"{_ROOT}.{package}", _EXTRAS.get(name, {}))
        covering = None if place in _NOT_ACCELERATED else name
    if covering:
        state.add_drop_in(made, covering)
    return made


def drop_in(place: str) -> Any:
    """Our class or function at a place such as ``svm.SVC``. There is one, whichever thread asks."""
    return _made.get(place) or _made.setdefault(place, _make(place))


class Loader(importlib.abc.Loader):
    def exec_module(self, module: ModuleType) -> None:
        """Give the module its names. Each is made when it is first asked for."""
        logs.follow_variable()
        package = module.__name__.partition(".")[2].removeprefix("preview.")
        homes = (package, "metrics") if package == "metrics.pairwise" else (package,)
        places = {at.rpartition(".")[2]: at for at in PLACES if at.rpartition(".")[0] in homes}

        def find(name: str) -> Any:
            if name in places:
                return drop_in(places[name])
            if name.isidentifier() and importlib.util.find_spec(inner := f"{module.__name__}.{name}"):
                return importlib.import_module(inner)
            raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")

        vars(module).update(__getattr__=find, __all__=sorted(places), __dir__=lambda: sorted(places))
