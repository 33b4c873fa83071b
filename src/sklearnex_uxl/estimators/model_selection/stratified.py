"""The draw of a stratified split, on arrays. Stock's collects the rows in Python's lists."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_array, check_random_state

from sklearnex_uxl.estimators import distinct
from sklearnex_uxl.operations.contract import Array, Declined
from sklearnex_uxl.operations.rows import shuffle
from sklearnex_uxl.stock import split as stock

FEWEST_ROWS = 2_000


def _classes(y: Array) -> Array | None:
    """Each row's, numbered in sorted order, unless they cannot be sorted."""
    try:
        column = distinct.coded(y)
        values, numbers = np.unique(column.distinct, return_inverse=True)
    except (Declined, TypeError):
        return None
    return numbers.astype(np.min_scalar_type(len(values)))[column.codes]  # small types sort by radix


def draw(splitter: Any, X: Any, y: Any, groups: Any = None) -> Any:
    rows, *sizes = counts = getattr(X, "shape", (0,))[0], splitter.train_size, splitter.test_size
    are_counts = splitter.n_splits > 0 and all(type(count) is int for count in counts)
    if not (are_counts and max(FEWEST_ROWS, sum(sizes)) <= rows < 2**32):
        return stock.draw_stratified(splitter, X, y, groups)
    y = check_array(y, input_name="y", ensure_2d=False, dtype=None)
    classes = _classes(y) if y.shape == (rows,) else None
    if classes is None or (left := np.bincount(classes)).min() < 2 or min(sizes) < len(left):
        return stock.draw_stratified(splitter, X, y, groups)
    source, by_class = check_random_state(splitter.random_state), np.argsort(classes, kind="stable")

    def split(mix: Callable[[Array], None]) -> tuple[Array, Array]:
        members = np.split(by_class.copy(), left.cumsum()[:-1])
        trained = stock.shares_of_classes(left, sizes[0], source)
        ends = trained + stock.shares_of_classes(left - trained, sizes[1], source)
        for own in members:
            mix(own)
        train = np.concatenate([own[:end] for own, end in zip(members, trained, strict=True)])
        test = np.concatenate(
            [own[first:end] for own, first, end in zip(members, trained, ends, strict=True)]
        )
        for part in (train, test):
            mix(part)
        return train, test

    # train_test_split takes only the first. The others may come after the call, so they use no kernel.
    later = (split(source.shuffle) for _ in range(splitter.n_splits - 1))
    return itertools.chain([split(lambda some: shuffle(some, source))], later)
