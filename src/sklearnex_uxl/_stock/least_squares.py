"""What differs between releases in the least-squares models, and their private steps."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl._stock.version import RELEASE

FIT_SKIPS = ("_set_intercept",)
PREDICT_SKIPS = ("_decision_function",)
RIDGE_SOLVER = "sklearn.linear_model._ridge:_BaseRidge.fit"


def singular_cutoff(model: Any, X: Any) -> float:
    """The share of the largest singular value below which LinearRegression drops a direction."""
    # The second branch can go when 1.9 is the oldest release that is supported.
    return model.tol if RELEASE >= (1, 9) else max(X.shape) * float(np.finfo(X.dtype).eps)
