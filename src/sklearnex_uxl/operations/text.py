"""From documents to counts of their terms."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from sklearnex_uxl.operations.contract import Array, operation_on_any_dtype

# A text in UTF-8, with any lone surrogates passed through, or else a list of its words.
Document = bytes | list[str]


class Analysis(NamedTuple):
    """How a document becomes terms. Python's own rules say what a word character, a space and a mark are."""

    unit: str  # of the n-grams: "word", "char", or "char_wb" for characters within padded words
    lowest: int
    highest: int
    shortest_word: int  # a word is a run of at least so many word characters
    drops_marks: bool  # combining ones, before all else
    stop_words: frozenset[Any]


class Counts(NamedTuple):
    """The arrays of a CSR matrix, with each row's columns in order."""

    values: Array
    columns: Array
    starts: Array


class Terms(NamedTuple):
    """Term i is the UTF-8 ``text[starts[i]:starts[i + 1]]``."""

    text: Array
    starts: Array


@operation_on_any_dtype
def count_terms(
    documents: Iterable[Document], analysis: Analysis, vocabulary: dict[Any, Any]
) -> tuple[Counts, Terms]:
    """Counts the terms of a vocabulary. With an empty one it counts all, numbered as they first appear."""


@operation_on_any_dtype
def hash_terms(documents: Iterable[Document], analysis: Analysis, width: int, *, signs: bool) -> Counts:
    """A term's column is the size of its MurmurHash3, modulo `width`. With `signs` it counts as that sign."""


@operation_on_any_dtype
def rank_terms(terms: Terms, numbers: Array) -> Array:
    """The place of each of these terms among them, in the order of Python's strings."""


@operation_on_any_dtype
def term_strings(terms: Terms, numbers: Array) -> list[str]:
    """These terms as strings."""
