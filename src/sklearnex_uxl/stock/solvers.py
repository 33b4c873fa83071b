"""Where scikit-learn calls liblinear, SAG and L-BFGS, and what it gives them."""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from scipy import optimize
from scipy.optimize._linesearch import scalar_search_wolfe1 as search_line  # Moré and Thuente's
from sklearn.linear_model._base import SPARSE_INTERCEPT_DECAY

__all__ = ["SPARSE_INTERCEPT_DECAY", "search_line"]

LIBLINEAR = "sklearn.svm._liblinear:train_wrap"
MAKE_DATASET = "sklearn.linear_model._base:make_dataset"
SAG = "sklearn.linear_model._sag:sag32", "sklearn.linear_model._sag:sag64"
LOGISTIC_PATH = "sklearn.linear_model._logistic:_logistic_regression_path"

# The loss and the method, by liblinear's number for them. The one that is missing is Crammer and Singer's.
LIBLINEAR_SOLVERS = {
    0: ("logistic", "trust_region"),
    1: ("squared_hinge", "dual"),
    2: ("squared_hinge", "trust_region"),
    3: ("hinge", "dual"),
    5: ("squared_hinge", "l1"),
    6: ("logistic", "l1"),
    7: ("logistic", "dual"),
    11: ("squared_insensitive", "trust_region"),
    12: ("squared_insensitive", "dual"),
    13: ("insensitive", "dual"),
}


def dataset_seed(source: np.random.RandomState) -> int:
    """The draw that making a dataset takes."""
    return int(source.randint(1, 2**31 - 1))


def overflow_error(epoch: int) -> ValueError:
    """Its text, which users' programs match."""
    return ValueError(
        f"Floating-point under-/overflow occurred at epoch #{epoch}. "
        "Scaling input data with StandardScaler or MinMaxScaler might help."
    )


def with_minimiser(path: Any, minimize: Callable[..., Any]) -> Callable[..., Any] | None:
    """A copy of stock's path that calls another minimiser, or ``None`` if the program has put in its own."""
    names = path.__globals__
    if names.get("optimize") is not optimize or not getattr(optimize.minimize, "__code__", None):
        return None
    if not optimize.minimize.__globals__["__name__"].startswith("scipy."):
        return None
    names.setdefault("__warningregistry__", {})  # shared, so that a warning is shown no more often
    own = names | {"optimize": SimpleNamespace(minimize=minimize)}
    copy = FunctionType(path.__code__, own, None, path.__defaults__, path.__closure__)
    copy.__kwdefaults__ = path.__kwdefaults__
    return copy


@functools.cache
def iteration_limit_message() -> str:
    """As the installed SciPy words it."""
    start, options = np.zeros(2), {"maxiter": 1}
    return optimize.minimize(
        optimize.rosen, start, (), "L-BFGS-B", optimize.rosen_der, options=options
    ).message
