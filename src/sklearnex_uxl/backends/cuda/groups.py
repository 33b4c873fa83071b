"""The memory through which the blocks of a ``Group``, of group.cuh, talk."""

from __future__ import annotations

import numpy as np

from sklearnex_uxl.backends.cuda.launching import GPU
from sklearnex_uxl.operations.contract import Array

_MOST_BLOCKS, _MOST_WORDS, _COUNTER_WORDS = 160, 10, 16


def electing_blocks(gpu: GPU, wanted: int, groups: int = 1) -> int:
    """The size of each of some groups that hold elections. Every block gets a multiprocessor of its own."""
    return max(1, min(wanted, _MOST_BLOCKS, gpu.card.multiprocessors // groups))


def mail(gpu: GPU, blocks: int, groups: int = 1) -> Array:
    """It serves one launch."""
    return gpu.zeros(groups * (_COUNTER_WORDS + 2 * blocks * _MOST_WORDS), np.int64)
