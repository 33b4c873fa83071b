"""ROC and precision-recall curves of two classes, and their areas. The scores are sorted, not ranked.

The curves have stock's points, so the areas are stock's to the last bit. With weights the order of tied rows
matters to the sums, so stock runs, on labels that we have encoded.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn import metrics

from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.estimators import inputs
from sklearnex_uxl.estimators.metrics import vectors
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, NotFinite
from sklearnex_uxl.operations.rows import roc_corners
from sklearnex_uxl.stock import metrics as stock
from sklearnex_uxl.stock.frames import uncounted

_GREATER = object()  # as a pos_label


def _problem(y_true: Any, y_score: Any, pos_label: Any, *, only_two: bool = False) -> tuple[Array, Array]:
    """Which rows are positive, and their scores."""
    true = vectors.labels(y_true)
    present, scores = vectors.classes_of(true), vectors.numbers(y_score, len(true.codes))
    if scores.ndim != 1 or len(present) < 2 or (only_two and len(present) > 2):
        raise Declined("there are not exactly two classes, with one score for each row")
    if pos_label is _GREATER or (pos_label is None and present in ([0, 1], [-1, 1])):
        pos_label = present[1]
    if pos_label not in present:
        raise BadInput("pos_label is not one of the classes")
    if scores.dtype.kind != "f" and not -(2**53) < scores.min() <= scores.max() < 2**53:
        raise Declined("the scores are integers that floats do not hold")
    return true.equals(pos_label), scores


def _counts(is_positive: Array, scores: Array) -> tuple[Array, Array, Array]:
    """The negatives and the positives that score at least each threshold, and the thresholds, falling."""
    everything, positives = np.sort(scores), np.sort(scores[is_positive])
    if (
        not max(-float(everything[0]), float(everything[-1]))
        < np.finfo(np.result_type(scores, np.float32)).max / 2
        or everything[-1] != everything[-1]
    ):
        raise NotFinite
    starts = np.flatnonzero(np.concatenate([[True], everything[1:] != everything[:-1]]))
    thresholds = everything[starts]
    hits = np.bincount(thresholds.searchsorted(positives), minlength=len(starts))[::-1].cumsum(
        dtype=np.float64
    )
    return len(scores) - starts[::-1] - hits, hits, thresholds[::-1]


def _kept(turns: Array) -> Array:
    """A mask of a curve's ends, and of the points between them that `turns` marks."""
    return np.concatenate([[True], turns, [True]])


@uncounted
def _weighted(is_positive: Array, scores: Array, **options: Any) -> Any:
    with inputs.validating(), (call := current_call()).suspending_patches():
        return call.original(is_positive.view(np.int8), scores, **options)


@uncounted
def _roc_curve(
    y_true: Any, y_score: Any, *, pos_label: Any, sample_weight: Any, drop_intermediate: bool
) -> Any:
    problem = _problem(y_true, y_score, pos_label)
    if sample_weight is not None:
        return _weighted(*problem, sample_weight=sample_weight, drop_intermediate=drop_intermediate)
    false, true, thresholds = _counts(*problem)
    if drop_intermediate and len(true) > 2:
        kept = _kept((np.diff(false, 2) != 0) | (np.diff(true, 2) != 0))
        false, true, thresholds = false[kept], true[kept], thresholds[kept]
    rates = (np.concatenate([[0.0], own / own[-1]]) for own in (false, true))
    return *rates, np.concatenate([[np.inf], thresholds], dtype=stock.threshold_dtype(thresholds))


def _precision_recall(
    is_positive: Array, scores: Array, drop_intermediate: bool
) -> tuple[Array, Array, Array]:
    false, true, thresholds = _counts(is_positive, scores)
    if drop_intermediate and len(true) > 2:
        kept = _kept(true[2:] != true[:-2])
        false, true, thresholds = false[kept], true[kept], thresholds[kept]
    precision, recall = true / (true + false), true / true[-1]
    return np.concatenate([precision[::-1], [1.0]]), np.concatenate([recall[::-1], [0.0]]), thresholds[::-1]


@uncounted
def _precision_recall_curve(
    y_true: Any, y_score: Any, *, pos_label: Any, sample_weight: Any, drop_intermediate: bool, **unused: Any
) -> Any:
    problem = _problem(y_true, y_score, pos_label)
    if sample_weight is not None:
        return _weighted(*problem, sample_weight=sample_weight, drop_intermediate=drop_intermediate)
    return _precision_recall(*problem, drop_intermediate)


@uncounted
def _average_precision(y_true: Any, y_score: Any, *, average: Any, pos_label: Any, sample_weight: Any) -> Any:
    problem = _problem(y_true, y_score, pos_label, only_two=True)
    if sample_weight is not None:
        return _weighted(*problem, average=average, sample_weight=sample_weight)
    precision, recall, _ = _precision_recall(*problem, drop_intermediate=False)
    return stock.score(-((recall[1:] - recall[:-1]) * precision[:-1]).sum())


@uncounted
def _roc_area(y_true: Any, y_score: Any, *, sample_weight: Any, max_fpr: Any, **ignored: Any) -> Any:
    is_positive, scores = _problem(y_true, y_score, _GREATER, only_two=True)
    if sample_weight is not None or max_fpr not in (None, 1):
        return _weighted(is_positive, scores, sample_weight=sample_weight, max_fpr=max_fpr)
    false, true = (own / own[-1] for own in roc_corners(inputs.as_floats(scores), is_positive))
    return stock.score(((false[1:] - false[:-1]) * (true[1:] + true[:-1]) / 2).sum())


OVERRIDES = (
    vectors.metric(metrics.roc_auc_score, _roc_area),
    vectors.metric(metrics.roc_curve, _roc_curve),
    vectors.metric(metrics.precision_recall_curve, _precision_recall_curve),
    vectors.metric(metrics.average_precision_score, _average_precision),
)
