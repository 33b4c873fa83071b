"""Metrics of predicted labels. The labels are hashed once, and the rest is counting."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from sklearn import metrics

from sklearnex_uxl.estimators.metrics import vectors
from sklearnex_uxl.operations.contract import Array, BadInput, Declined
from sklearnex_uxl.stock import metrics as stock
from sklearnex_uxl.stock.shortcuts import forget_shown_warnings

_SCORES = "precision", "recall", "f-score"
_AXES = {"true": 1, "pred": 0, "all": None}


class _Pairs:
    """The true and the predicted labels."""

    def __init__(self, y_true: Any, y_pred: Any, sample_weight: Any) -> None:
        self.true = vectors.labels(y_true)
        self.predicted = vectors.labels(y_pred, len(self.true.codes))
        self.present = vectors.classes_of(self.true, self.predicted)
        self.weights = vectors.weights(sample_weight, len(self.true.codes))

    def among(self, classes: list[Any]) -> tuple[Array, Array]:
        return self.true.among(classes), self.predicted.among(classes)

    def confusion(self, classes: list[Any]) -> Array:
        if len(classes) == 1 or set(classes).isdisjoint(self.true.distinct):
            raise Declined("there is one label, or none of those given is a true one")
        (true, predicted), size = self.among(classes), len(classes) + 1
        counts = np.bincount(true * size + predicted, self.weights, size * size).reshape(size, size)
        if self.weights is not None and self.weights.dtype.kind == "i" and not counts.max() < 2**53:
            raise Declined("the weights are too large to add as floats")
        return counts[:-1, :-1].astype(np.int64 if self.weights is None else self.weights.dtype)


def _accuracy(y_true: Any, y_pred: Any, *, normalize: bool, sample_weight: Any) -> float:
    if sample_weight is None and (plain := vectors.integer_labels(y_true, y_pred)):
        return int(np.count_nonzero(np.equal(*plain))) / (len(plain[0]) if normalize else 1)
    pairs = _Pairs(y_true, y_pred, sample_weight)
    is_right = np.equal(*pairs.among(pairs.present))
    if pairs.weights is None:
        return int(np.count_nonzero(is_right)) / (len(is_right) if normalize else 1)
    return float(vectors.mean(is_right, pairs.weights) if normalize else np.dot(is_right, pairs.weights))


def _confusion(y_true: Any, y_pred: Any, *, labels: Any, sample_weight: Any, normalize: str | None) -> Array:
    pairs = _Pairs(y_true, y_pred, sample_weight)
    counts = pairs.confusion(vectors.chosen_classes(labels, pairs.present))
    if normalize not in _AXES:
        return counts
    totals = counts.sum(axis=_AXES[normalize], keepdims=True)
    return counts / np.where(totals, totals, 1)


def _balanced_accuracy(y_true: Any, y_pred: Any, *, sample_weight: Any, adjusted: bool) -> Any:
    pairs = _Pairs(y_true, y_pred, sample_weight)
    if not (totals := (counts := pairs.confusion(pairs.present)).sum(axis=1)).all():
        raise Declined("a predicted class is not among the true ones")
    score, chance = (counts.diagonal() / totals).mean(), 1 / len(counts)
    return stock.score((score - chance) / (1 - chance) if adjusted else score)


def _class_counts(pairs: _Pairs, classes: list[Any]) -> tuple[Array, Array, Array]:
    """The hits, the predictions and the true rows of each class, rounded as stock's are."""
    (true, predicted), weights = pairs.among(classes), pairs.weights
    is_hit = true == predicted
    hits = np.bincount(true[is_hit], None if weights is None else weights[is_hit], len(classes) + 1)
    if not hits[:-1].any() and not np.equal(*pairs.among(pairs.present)).any():
        hits = hits.astype(np.float64)
    counts = (np.bincount(own, weights, len(hits)) for own in (predicted, true))
    hits, predictions, supports = (own[:-1] for own in (hits, *(hits + (own - hits) for own in counts)))
    return hits, predictions, supports


def _scored_classes(pairs: _Pairs, labels: Any, pos_label: Any, average: str | None) -> list[Any]:
    if average == "binary":
        if len(pairs.present) > 2 or pos_label not in pairs.present:
            raise BadInput("pos_label is not one of two classes")
        return [pos_label]
    if average not in (None, "micro", "macro", "weighted") or pos_label not in (None, 1):
        raise Declined("this average, or a pos_label that it ignores, is not supported")
    return vectors.chosen_classes(labels, pairs.present)


def _scores(
    y_true: Any,
    y_pred: Any,
    *,
    beta: float = 1,
    labels: Any,
    pos_label: Any,
    average: str | None,
    warn_for: Any,
    sample_weight: Any,
    zero_division: Any,
    wanted: tuple[str, ...] = _SCORES,
) -> tuple[Any, ...]:
    if not 0 < beta < math.inf or type(beta) not in (int, float):
        raise Declined("beta is zero or infinite, or a NumPy number")
    pairs = _Pairs(y_true, y_pred, sample_weight)
    hits, predictions, supports = _class_counts(pairs, _scored_classes(pairs, labels, pos_label, average))
    if average == "micro":
        hits, predictions, supports = (own.sum(keepdims=True) for own in (hits, predictions, supports))

    def score(name: str) -> Any:
        if name == "f-score":
            top, bottom, what = (
                (1.0 + beta**2) * hits,
                float(beta**2) * supports + predictions,
                "true nor predicted",
            )
        else:
            top, bottom, what = (
                (hits, predictions, "predicted") if name == "precision" else (hits, supports, "true")
            )
        weights = supports if average == "weighted" else None
        if np.count_nonzero(bottom) < len(bottom) or (weights is not None and not weights.any()):
            forget_shown_warnings()
            ratios = stock.divide_with_warning(top, bottom, name, what, average, warn_for, zero_division)
            return ratios if average is None else float(stock.average_without_nan(ratios, weights=weights))
        ratios = top / bottom
        return (
            ratios
            if average is None
            else float(ratios[0] if average == "binary" else vectors.mean(ratios, weights))
        )

    return *map(score, wanted), None if average else supports.copy()


def _one_score(name: str, y_true: Any, y_pred: Any, **options: Any) -> Any:
    return _scores(y_true, y_pred, warn_for=(name,), wanted=(name,), **options)[0]


OVERRIDES = (
    vectors.metric(metrics.accuracy_score, _accuracy),
    vectors.metric(metrics.balanced_accuracy_score, _balanced_accuracy),
    vectors.metric(metrics.confusion_matrix, _confusion),
    vectors.metric(metrics.precision_recall_fscore_support, _scores),
    vectors.metric(metrics.precision_score, functools.partial(_one_score, "precision")),
    vectors.metric(metrics.recall_score, functools.partial(_one_score, "recall")),
    vectors.metric(metrics.f1_score, functools.partial(_one_score, "f-score")),
    vectors.metric(metrics.fbeta_score, functools.partial(_one_score, "f-score")),
)
