"""scikit-learn's rule against mixing array namespaces."""

from __future__ import annotations

from typing import Any

from sklearn.utils import _array_api


def require_same(X: Any, model: Any, attribute: str, method: str) -> None:
    """Raise stock's error unless X lives where the fitted attribute does."""
    # The second branch can go when 1.9 is the oldest release that is supported.
    if hasattr(_array_api, "check_same_namespace"):
        _array_api.check_same_namespace(X, model, attribute=attribute, method=method)
    else:
        _array_api.get_namespace(X, getattr(model, attribute))
