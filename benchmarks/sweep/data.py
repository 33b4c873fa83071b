"""The sweep's kinds of data. Each starts from overlapping normal clusters, one for each class."""

from __future__ import annotations

import functools

import numpy as np

KINDS = ("normal", "duplicates", "dummies", "sentinels", "sorted")
SENTINEL = -9_999.0
LEVELS = 5  # of a category, each of which has a dummy column
_COPIES = 20  # of each distinct row
_SENTINEL_SHARE = 0.2  # of the values in every twentieth column


def _clusters(rows: int, columns: int, classes: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    centres = np.random.default_rng(0).normal(size=(classes, columns)) * 2 / columns**0.5
    X = np.random.default_rng(seed).standard_normal((rows, columns))
    for label, centre in enumerate(centres):
        X[label::classes] += centre
    return X, np.arange(rows) % classes


@functools.lru_cache(maxsize=16)
def labelled_rows(
    kind: str, rows: int, columns: int, classes: int, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    X, labels = _clusters(rows, columns, classes, seed)
    random = np.random.default_rng([seed, 1])
    if kind == "duplicates":
        originals = random.permutation(rows) % max(rows // _COPIES, classes)
        return X[originals], labels[originals]
    if kind == "sorted":
        order = np.lexsort((X[:, 0], labels))
        return X[order], labels[order]
    if kind == "dummies":
        for start in range(0, columns, LEVELS):
            category = X[:, start : start + LEVELS]
            category[:] = category == category.max(axis=1, keepdims=True)
    if kind == "sentinels":
        spoilt = X[:, ::20]
        spoilt[random.random(spoilt.shape, np.float32) < _SENTINEL_SHARE] = SENTINEL
    return X, labels
