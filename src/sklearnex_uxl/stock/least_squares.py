"""What differs between releases in the least-squares models, and their private steps."""

from __future__ import annotations

from typing import Any

import numpy as np

from sklearnex_uxl.stock.version import RELEASE

RIDGE_SOLVER = "sklearn.linear_model._ridge:_BaseRidge.fit"


def singular_cutoff(model: Any, X: Any) -> float:
    """The share of the largest singular value below which LinearRegression drops a direction."""
    # The second branch can go when 1.9 is the oldest release that is supported.
    return model.tol if RELEASE >= (1, 9) else max(X.shape) * float(np.finfo(X.dtype).eps)


def label_encoder_of(model: Any) -> Any:
    """A fitted RidgeClassifier's, or ``None``."""
    return getattr(model, "_label_binarizer", None)


def overwrite_input(model: Any, given: Any, X: Any, means: Any, weights: Any) -> None:
    """Leave the caller's array as LinearRegression does under ``copy_X=False``: centred, and weighted."""
    if model.copy_X or not isinstance(given, np.ndarray):
        return
    if given.flags.writeable and np.may_share_memory(given, X):
        if model.fit_intercept:
            X -= means[: X.shape[1]].astype(X.dtype)
        if weights is not None and RELEASE >= (1, 9):
            X *= np.sqrt(weights)[:, None]
