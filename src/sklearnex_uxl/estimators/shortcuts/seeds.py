"""Making the generator for a seed. NumPy first fills one from the system's entropy, and then seeds it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence

from sklearnex_uxl.dispatch.override import Shortcut
from sklearnex_uxl.stock import shortcuts as stock


class _Blank(ISeedSequence):
    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return [0] * n_words


def _generator(step: Any, seed: Any) -> Any:
    if type(seed) is not int or not 0 <= seed < 2**32:
        return NotImplemented
    generator = np.random.RandomState(np.random.MT19937(_Blank()))  # type: ignore[arg-type]
    generator.seed(seed)  # which also drops the blank sequence
    return generator


SHORTCUTS = (Shortcut(stock.RANDOM_STATE, _generator),)
