"""Probabilities: a sigmoid for each pair of classes, fitted to held-out values, and the pairs' coupling."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import expit

from sklearnex_uxl._estimators.residents import rows_of
from sklearnex_uxl._estimators.svm import duals
from sklearnex_uxl._operations.contract import Array
from sklearnex_uxl._operations.svm import Expansion, kernel_expansion
from sklearnex_uxl._stock import svm as stock

# libsvm's settings, which decide the answer.
_FOLDS = 5
_LEAST_PROBABILITY = 1e-7
_COUPLING_TOLERANCE = 0.005


def _words(seed: int) -> Iterator[int]:
    source = np.random.RandomState(seed)
    while True:
        yield from source.randint(2**32, size=1024, dtype=np.uint32).tolist()


def _shuffled(count: int, seed: int) -> Array:
    """libsvm's order: a Fisher-Yates shuffle on a Mersenne Twister, with Lemire's bounded integers."""
    order, words = list(range(count)), _words(seed)
    for place in range(count):
        span = count - place
        while (product := next(words) * span) % 2**32 < 2**32 % span:
            pass
        other = place + (product >> 32)
        order[place], order[other] = order[other], order[place]
    return np.array(order)


def calibrate(
    model: Any, X: Array, first: duals.Side, second: duals.Side, weights: Array, seed: int
) -> tuple[float, float]:
    """The slope and offset of one pair's sigmoid, from the folds that stock would draw."""
    order = _shuffled(len(first.rows) + len(second.rows), seed)
    rows, is_first = np.concatenate([first.rows, second.rows])[order], order < len(first.rows)
    values, held_out, problems = np.empty(len(rows)), [], []
    for fold in range(_FOLDS):
        held = np.zeros(len(rows), bool)
        held[fold * len(rows) // _FOLDS : (fold + 1) * len(rows) // _FOLDS] = True
        ours, theirs = rows[~held & is_first], rows[~held & ~is_first]
        if not len(ours) or not len(theirs):
            values[held] = 1 if len(ours) else -1
        elif held.any():
            # In a fold libsvm puts the second class first, so the values change sign.
            held_out.append(held)
            problems.append(
                duals.two_classes(model, second._replace(rows=theirs), first._replace(rows=ours), weights)
            )
    for held, machine in zip(held_out, duals.solve(model, X, problems), strict=True):
        expansion = Expansion.single(X[machine.rows], machine.coefficients, machine.intercept)
        values[held] = -kernel_expansion(rows_of(X, rows[held]), duals.kernel_of(model), expansion)[:, 0]
    return stock.fit_sigmoid(values, is_first)


def couple(values: Array, slopes: Array, offsets: Array, classes: int) -> Array:
    """Each class's probability from the pairs' decision values.

    This is algorithm 2 of Wu, Lin and Weng (2004), on all rows at once. It stops well short of its
    fixed point, so each row has to stop at the sweep where stock's does.
    """
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((classes, classes, len(values)))
    wins[first, second] = np.clip(
        expit(-(values * slopes + offsets)), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY
    ).T
    wins[second, first] = 1 - wins[first, second]
    form = -wins * wins.transpose(1, 0, 2)
    form[np.diag_indices(classes)] = np.square(wins).sum(axis=0)
    out = np.full((classes, len(values)), 1 / classes)
    shares: Array = out.copy()
    open_rows: Array = np.arange(len(values))
    for _ in range(max(100, classes)):
        image = np.einsum("ijn,jn->in", form, shares)
        unsettled = np.abs(image - (shares * image).sum(axis=0)).max(axis=0) >= _COUPLING_TOLERANCE / classes
        if not unsettled.all():
            open_rows, form, shares, image = (
                part[..., unsettled] for part in (open_rows, form, shares, image)
            )
        if not len(open_rows):
            break
        for label in range(classes):
            change = (np.einsum("in,in->n", shares, image) - image[label]) / form[label, label]
            shares[label] += change
            image += change * form[label]
            shares, image = shares / (1 + change), image / (1 + change)
        out[:, open_rows] = shares
    return out.T
