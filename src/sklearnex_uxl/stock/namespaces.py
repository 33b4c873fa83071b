"""scikit-learn's rules for other libraries' arrays."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import sklearn
from sklearn.utils import get_tags

from sklearnex_uxl.stock.version import RELEASE
from sklearnex_uxl.thread_variable import ThreadVariable

_SUSPENDED = ThreadVariable(False)


@contextmanager
def dispatch_suspended() -> Iterator[None]:
    """Make stock's code take its NumPy path, and remember whether the caller had asked for the other."""
    token = _SUSPENDED.set(sklearn.get_config()["array_api_dispatch"])
    try:
        with sklearn.config_context(array_api_dispatch=False):
            yield
    finally:
        _SUSPENDED.reset(token)


def keeps_manhattan_dtype() -> bool:
    """Whether stock would sum these distances itself, in the dtype of X, rather than through SciPy."""
    return RELEASE >= (1, 8) and _SUSPENDED.get()


def require_same(X: Any, model: Any, attribute: str, method: str) -> None:
    """Raise stock's error unless X lives where the fitted attribute does."""
    # Imported late: every family loads this module, and only `array_api_dispatch` needs it.
    from sklearn.utils import _array_api

    # The second branch can go when 1.9 is the oldest release that is supported.
    if hasattr(_array_api, "check_same_namespace"):
        _array_api.check_same_namespace(X, model, attribute=attribute, method=method)
    else:
        _array_api.get_namespace(X, getattr(model, attribute))


def scalars_as_arrays(model: Any, attributes: dict[str, Any]) -> dict[str, Any]:
    """The fitted NumPy floats, such as ``intercept_``, that stock would hold as arrays with no axes."""
    if not get_tags(model).array_api_support:
        return {}
    return {
        name: np.asarray(value)
        for name, value in attributes.items()
        if isinstance(value, np.floating) and name.endswith("_") and not name.startswith("_")
    }


def keeps_its_namespace(estimator: Any) -> bool:
    """Whether a fit stores an object that is made for the namespace of X, as a GLM's loss is."""
    return any(cls.__module__.startswith("sklearn.linear_model._glm") for cls in type(estimator).__mro__)
