"""The numbers of classes, targets and neighbours: which estimators have them, and how each is set."""

from __future__ import annotations

from typing import Any

from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

OWN = 0  # three classes, one target, and the parameters as the `Sweep` has them
COUNTS = {"classes": (OWN, 2, 20, 100), "targets": (OWN, 10, 100), "neighbours": (OWN, 1, 30, 300)}
_NEIGHBOURS_PER_PERPLEXITY = 3


def parameters_for(model: Any, axis: str, count: int) -> dict[str, float]:
    """The model's parameters that stand for `count` on this axis. It may have none."""
    candidates: dict[str, float] = {}
    if axis == "classes":
        candidates = {"n_components" if hasattr(model, "covariance_type") else "n_clusters": count}
    if axis == "neighbours":
        perplexity = count / _NEIGHBOURS_PER_PERPLEXITY
        candidates = {"n_neighbors": count, "min_samples": count, "perplexity": perplexity}
    own = model.get_params(deep=False) if hasattr(model, "fit") else {}
    return {name: value for name, value in candidates.items() if name in own}


def has_axis(model: Any, axis: str) -> bool:
    if not hasattr(model, "fit"):
        return False
    if axis == "targets":
        return is_regressor(model) and get_tags(model).target_tags.multi_output
    return bool(parameters_for(model, axis, 1)) or (axis == "classes" and is_classifier(model))
