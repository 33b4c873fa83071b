"""The log loss and the Brier score, without a one-hot matrix of the labels."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.metrics import brier_score_loss, log_loss

from sklearnex_uxl.estimators.metrics import vectors
from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.stock import metrics as stock


def _probabilities(given: Any, rows: int) -> Array:
    values = vectors.numbers(given, rows)
    if not 0 <= values.min() <= values.max() <= 1:
        raise BadInput("a probability is not between zero and one")
    values = values if values.dtype.kind == "f" else values.astype(np.float64)
    return values[:, 0] if values.shape[1:] == (1,) else values


def _true_columns(true: vectors.Labels, labels: Any, probabilities: Array) -> Array:
    present = vectors.classes_of(true)
    classes = vectors.chosen_classes(labels, present)
    if len(classes) != (*probabilities.shape, 2)[1] or classes != sorted({*classes, *present}):
        raise Declined("the classes are not those of the probabilities' columns, in order")
    slack = np.sqrt(np.finfo(probabilities.dtype).eps) / 2
    if probabilities.ndim == 2 and not np.abs(np.einsum("ij->i", probabilities) - 1).max() < slack:
        raise Declined("the probabilities do not sum to one")
    return true.among(classes)


def _log_loss(
    y_true: Any,
    *given: Any,
    normalize: bool,
    sample_weight: Any,
    labels: Any,
    y_proba: Any = None,
    **unused: Any,
) -> float:
    true = vectors.labels(y_true)
    rows = len(true.codes)
    probabilities, weights = (
        _probabilities(given[0] if given else y_proba, rows),
        vectors.weights(sample_weight, rows),
    )
    places, least = _true_columns(true, labels, probabilities), np.finfo(probabilities.dtype).eps
    own = (
        probabilities[np.arange(rows), places]
        if probabilities.ndim == 2
        else np.where(places, probabilities, 1 - probabilities)
    )
    losses = -stock.logarithm(np.minimum(np.maximum(own, least), 1 - least))
    if normalize:
        return float(vectors.mean(losses, weights))
    return float(losses.sum() if weights is None else np.dot(losses, weights))


def _brier(
    y_true: Any,
    y_proba: Any,
    *,
    sample_weight: Any,
    pos_label: Any,
    labels: Any = None,
    scale_by_half: Any = "auto",
    **unused: Any,
) -> Any:
    true = vectors.labels(y_true)
    rows, present = len(true.codes), vectors.classes_of(true)
    probabilities, weights = _probabilities(y_proba, rows), vectors.weights(sample_weight, rows)
    dtype = probabilities.dtype if stock.BRIER_KEEPS_DTYPE else np.float64
    if probabilities.ndim == 2 and stock.BRIER_HAS_TWO_TERMS:
        gaps = probabilities.astype(dtype, order="C")
        gaps[np.arange(rows), _true_columns(true, labels, probabilities)] -= 1
        squares = np.square(gaps, out=gaps).sum(axis=1)
    else:
        if pos_label is None and not isinstance(present[0], str):
            pos_label = 1 if present in ([0], [-1]) else present[-1]
        if (
            probabilities.ndim == 2
            or len(present) > 2
            or pos_label is None
            or isinstance(pos_label, str) != isinstance(present[0], str)
        ):
            raise BadInput("there are not two classes and a pos_label")
        is_positive = true.equals(pos_label).astype(dtype)
        squares = (is_positive - probabilities) ** 2
        if not stock.BRIER_HAS_TWO_TERMS:
            return vectors.mean(squares, weights)
        squares += (1 - is_positive - (1 - probabilities)) ** 2
    is_halved = (*probabilities.shape, 2)[1] == 2 if isinstance(scale_by_half, str) else scale_by_half
    return float(vectors.mean(squares, weights)) / (2 if is_halved else 1)


OVERRIDES = vectors.metric(log_loss, _log_loss), vectors.metric(brier_score_loss, _brier)
