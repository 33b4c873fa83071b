"""Predictions from the pairs' decision values, for backends that compute those as a block.

A block has a row for each pair of classes, and a column for each row of X.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import expit

from sklearnex_uxl.operations.contract import Array
from sklearnex_uxl.operations.svm import Expansion

# libsvm's settings, which decide the answer.
_LEAST_PROBABILITY = 1e-7
_COUPLING_TOLERANCE = 0.005


def winners(xp: Any, values: Array, targets: Array, is_first: Array) -> Array:
    """A column of the classes with most votes. `targets` and `is_first` are an `Expansion`'s."""
    own = xp.take(values > 0, xp.reshape(targets, (-1,)), axis=0)
    wins = xp.reshape(own, (*targets.shape, -1)) == is_first[:, :, None]
    return xp.argmax(xp.sum(xp.astype(wins, xp.int32), axis=1), axis=0)[:, None]


def couple(values: Array, expansion: Expansion) -> Array:
    """Each class's probability, with a row for each row of X.

    This is algorithm 2 of Wu, Lin and Weng (2004), on all rows at once. It stops well short of its
    fixed point, so each row has to stop at the sweep where stock's does.
    """
    classes = expansion.classes
    first, second = np.triu_indices(classes, 1)
    wins = np.zeros((classes, classes, values.shape[1]))
    odds = values * expansion.slopes[:, None] + expansion.offsets[:, None]
    wins[first, second] = np.clip(expit(-odds), _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    wins[second, first] = 1 - wins[first, second]
    form = -wins * wins.transpose(1, 0, 2)
    form[np.diag_indices(classes)] = np.square(wins).sum(axis=0)
    out = np.full(wins.shape[1:], 1 / classes)
    shares: Array = out.copy()
    open_rows: Array = np.arange(values.shape[1])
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
