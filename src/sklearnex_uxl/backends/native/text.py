"""The text kernels, and the Unicode tables that they take from the running Python."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np

from sklearnex_uxl.backends.native.library import kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel
from sklearnex_uxl.operations.text import Analysis, Counts, Document, Terms

_UNITS = ("word", "char", "char_wb")
_WORD_CHARACTER = re.compile(r"\w")
# The kernels fill it in as they meet code points.
_CLASSES = np.zeros(0x110000, np.uint8)


def _classify(point: int) -> int:
    """The bits of ``Class`` in ``text/analyzer.hpp``."""
    character = chr(point)
    is_word, is_mark = bool(_WORD_CHARACTER.match(character)), bool(unicodedata.combining(character))
    return 2 * is_word | 4 * character.isspace() | 8 * is_mark


def analyzer_arguments(analysis: Analysis) -> tuple[Any, ...]:
    return _UNITS.index(analysis.unit), *analysis[1:], _CLASSES, _classify


def count_terms(
    documents: Iterable[Document], analysis: Analysis, vocabulary: dict[Any, Any]
) -> tuple[Counts, Terms]:
    arrays = kernels().count_terms(documents, *analyzer_arguments(analysis), vocabulary)
    return Counts(*arrays[:3]), Terms(*arrays[3:])


def hash_terms(documents: Iterable[Document], analysis: Analysis, width: int, *, signs: bool) -> Counts:
    return Counts(*kernels().hash_terms(documents, *analyzer_arguments(analysis), width, signs))


def rank_terms(terms: Terms, numbers: Array) -> Array:
    ranks = np.empty(len(numbers), np.int64)
    kernels().rank_terms(*terms, packed(numbers, np.int64), ranks)
    return ranks


def term_strings(terms: Terms, numbers: Array) -> list[str]:
    return kernels().term_strings(*terms, packed(numbers, np.int64))


KERNELS = {each.__name__: Kernel(each) for each in (count_terms, hash_terms, rank_terms, term_strings)}
