"""The metrics' private steps, and how their rounding differs between releases."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import xlogy
from sklearn.metrics._classification import _prf_divide as divide_with_warning
from sklearn.utils.extmath import _nanaverage as average_without_nan

from sklearnex_uxl.stock.version import RELEASE

__all__ = ["average_without_nan", "divide_with_warning"]

BRIER_HAS_TWO_TERMS = RELEASE >= (1, 7)
# Whether the labels are given the probabilities' dtype, or are integers, which make float32 float64.
BRIER_KEEPS_DTYPE = RELEASE >= (1, 8)
ERRORS_FOLLOW_PREDICTIONS = RELEASE >= (1, 10)


def score(value: Any) -> Any:
    """For those metrics that returned a NumPy scalar in the oldest release."""
    return float(value) if RELEASE >= (1, 7) else value


def logarithm(probabilities: Any) -> Any:
    return np.log(probabilities) if RELEASE >= (1, 9) else xlogy(1.0, probabilities.astype(np.float64))


def threshold_dtype(scores: Any) -> Any:
    """Of a ROC curve's thresholds."""
    return np.float64 if RELEASE >= (1, 8) else np.r_[np.inf, scores[:1]].dtype


def silhouette_labels(reduce: Any) -> Any:
    """The encoded labels, from the function with which `silhouette_samples` reduces its chunks."""
    return reduce.keywords["labels"]
