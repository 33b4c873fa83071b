"""Asks an override's check about every option of its subject, to learn which it takes."""

import copy
import inspect
import warnings
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils._param_validation import StrOptions

from sklearnex_uxl import config_context
from sklearnex_uxl.dispatch.pipeline import task_of
from sklearnex_uxl.operations.contract import BadInput, Declined
from sklearnex_uxl.plugin.explain import defaults
from tests.table import ENTRIES

DTYPES = ("float32", "float64")
_ROWS = 60
_ENTRIES = {entry.name: entry for entry in ENTRIES}
# In place of the defaults: these make a fit brief, or make every method available.
_SETTINGS = {"n_estimators": 1, "cv": 2, "Cs": 1, "random_state": 0, "novelty": True, "contamination": 0.1}
# Those whose defaults leave us nothing to do, or suit only more rows.
_OWN_SETTINGS = {
    "Nystroem": {"n_components": 9},
    **{
        name: _ENTRIES[name].template.get_params(deep=False) for name in _ENTRIES if "GaussianProcess" in name
    },
}


class Case(NamedTuple):
    """One change to the plain call."""

    name: str = ""  # a parameter's, or one of the two below
    value: object = None


PLAIN, SPARSE, WEIGHTS = Case(), Case("sparse X"), Case("sample_weight")


def _options(constraints):
    """The values of each parameter that can be listed. Their order is fixed."""
    for name, kinds in sorted(constraints.items()):
        kinds = kinds if isinstance(kinds, list) else []
        words = [sorted(kind.options - kind.deprecated) for kind in kinds if isinstance(kind, StrOptions)]
        values = [word for each in words for word in each] + [None] * bool(words and None in kinds)
        values += [False, True] * ("boolean" in kinds) + [0, 1] * ("verbose" in kinds)
        yield from (Case(name, value) for value in values)


def _data(name, dtype, case):
    X, y = _ENTRIES.get(name, _ENTRIES["SVC"]).data()
    X = X[:_ROWS].astype(dtype)
    return csr_matrix(X) if case == SPARSE else X, None if y is None else y[:_ROWS]


def _function_call(override, dtype, case):
    X, _ = _data(override.name, dtype, case)
    first, second, *_ = inspect.signature(override.subject).parameters
    if first == "y_true" and case == SPARSE:
        return None
    options = (
        {} if case in (PLAIN, SPARSE) else {case.name: np.ones(_ROWS) if case == WEIGHTS else case.value}
    )
    others = {"labels": (np.arange(_ROWS) % 3,), "quantile": ()}.get(second, (X,))
    return (X[:, 0] > 0, X[:, 1]) if first == "y_true" else (X, *others), defaults(override.subject) | options


class Prober:
    """Keeps the models that it has fitted, since an estimator's methods share them."""

    def __init__(self):
        self._fitted = {}

    def _model(self, name, dtype, case, fitted):
        """``None`` if stock refuses to fit it."""
        if fitted and (case.name == "verbose" or case.value == "precomputed"):  # it would print, or fail
            return copy.copy(self._model(name, dtype, PLAIN, fitted)).set_params(**{case.name: case.value})
        model = type(_ENTRIES[name].template)()
        changes = {**_SETTINGS, **_OWN_SETTINGS.get(name, {}), case.name: case.value}
        if (getattr(model, "max_iter", None) or 0) > 0:
            changes["max_iter"] = 2
        model.set_params(**{key: value for key, value in changes.items() if key in model.get_params()})
        if not fitted:
            return model
        if (key := (name, dtype, repr(model.get_params()), case == SPARSE)) not in self._fitted:
            try:
                self._fitted[key] = model.fit(*_data(name, dtype, case))
            except (TypeError, ValueError):
                self._fitted[key] = self._model(name, dtype, PLAIN, fitted) if case == SPARSE else None
        return self._fitted[key]

    def _method_call(self, override, dtype, case):
        fitting = override.mutates
        if (model := self._model(override.name, dtype, case, not fitting)) is None:
            return None
        X, y = _data(override.name, dtype, case)
        if override.method == "inverse_transform":
            X = X[:, : len(model.get_feature_names_out())]
        options = {case.name: np.ones(_ROWS)} if case == WEIGHTS else {}
        return (model, X, *([y] if fitting else [])), options

    def models(self, override, cases):
        """The estimator on which each case calls the method. A function has none."""
        if not isinstance(override.subject, type):
            return {}
        return {case: self._method_call(override, "float64", case)[0][0] for case in cases}

    def task(self, override, dtype, case):
        """The call's task, or the refusal, or ``None`` if stock itself would refuse the call."""
        build = self._method_call if isinstance(override.subject, type) else _function_call
        with warnings.catch_warnings(action="ignore"), config_context(policy="always"):
            if (call := build(override, dtype, case)) is None:
                return None
            try:
                return task_of(override, *call)
            except BadInput:
                return None
            except Declined as refusal:
                return refusal


def cases(override):
    subject = override.subject
    constraints = getattr(subject, "_parameter_constraints", None) or subject._skl_parameter_constraints
    weighted = "sample_weight" in inspect.signature(override.check).parameters
    options = [case for case in _options(constraints) if case.name not in ("Y", WEIGHTS.name)]
    return [SPARSE, *([WEIGHTS] * weighted), *options]
