"""The folds on which libsvm calibrates the probabilities of a pair of classes."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from sklearnex_uxl.operations.contract import Array

FOLDS = 5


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


def folds(count: int, seed: int) -> list[tuple[Array, Array]]:
    """The samples that each fold holds out, and those that it keeps."""
    order, ends = _shuffled(count, seed), itertools.pairwise(np.arange(FOLDS + 1) * count // FOLDS)
    return [(order[begin:end], np.concatenate([order[:begin], order[end:]])) for begin, end in ends]
