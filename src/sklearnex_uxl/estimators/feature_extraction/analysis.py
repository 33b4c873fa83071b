"""What a vectoriser's parameters ask of the kernels, and its documents as they take them.

Python decodes, lowers and normalises. It also runs a pattern that is more than a run of word characters.
"""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from sklearnex_uxl.data.spec import frame_library
from sklearnex_uxl.operations.contract import Declined, Task
from sklearnex_uxl.operations.text import Analysis, Counts, Document
from sklearnex_uxl.stock import text as stock
from sklearnex_uxl.stock.encoders import csr_type

_RUN = re.compile(r"(?:\(\?u\))?(?:\\b)?((?:\\w)+)(?:\+|\{([1-9][0-9]?),\})(?:\\b)?")
_FEW_DOCUMENTS = 32


@functools.lru_cache(64)
def _shortest_word(pattern: str) -> int | None:
    """If the pattern finds just the runs of at least so many word characters."""
    found = _RUN.fullmatch(pattern)
    return found and len(found[1]) // 2 - 1 + int(found[2] or 1)


def characters(model: Any, documents: Any) -> float:
    """The length of a few documents that are in memory, and otherwise infinity."""
    kind = type(documents)
    is_held = (
        kind is list
        or kind is tuple
        or (kind is np.ndarray and documents.ndim)
        or frame_library(kind, "Series")
    )
    if not is_held or len(documents) >= _FEW_DOCUMENTS or getattr(model, "input", None) != "content":
        return math.inf
    try:
        return sum(map(len, documents))
    except TypeError:
        return math.inf


def check(model: Any, documents: Any, y: Any = None) -> Task:
    if model.analyzer not in ("word", "char", "char_wb") or (
        model.analyzer == "word" and model.tokenizer is not None
    ):
        raise Declined("the analyzer or tokenizer is a function, which is most of the work")
    lowest, highest = model.ngram_range
    if not (
        isinstance(lowest, Integral)
        and isinstance(highest, Integral)
        and 1 <= int(lowest) <= int(highest) < 2**31
    ):
        raise Declined("ngram_range is not a range of positive integers")
    if model.analyzer != "word" and not stock.reduces_white_space_as_usual(model):
        raise Declined("the pattern for white space has been replaced")
    return Task("", 0, 0, "", "", {"characters": characters(model, documents)})


def _texts(model: Any, documents: Any, steps: stock.Steps, decomposes: bool) -> Iterator[str]:
    is_content, preprocess = model.input == "content", steps.preprocess
    lowers, is_plain = (
        bool(model.lowercase),
        model.preprocessor is None and (decomposes or not model.strip_accents),
    )
    for document in documents:
        text = document if is_content and type(document) is str else steps.decode(document)
        if is_plain and type(text) is str:
            text = text.lower() if lowers else text
            yield unicodedata.normalize("NFKD", text) if decomposes else text
            continue
        if not isinstance(text := preprocess(text), str):
            (steps.tokenize or steps.ngrams)(text)  # raises stock's error
        yield text


def _require_utf8(model: Any, texts: Iterator[str], steps: stock.Steps) -> Iterator[str]:
    for text in texts:
        try:
            text.isascii() or str.encode(text)
        except UnicodeEncodeError:  # which stock raises only if a term holds the surrogate
            words = steps.tokenize and steps.ngrams(steps.tokenize(text), steps.stop_words)  # type: ignore[call-arg]
            stock.hashed(model, [steps.ngrams(text) if words is None else words])
        yield text


def prepared(model: Any, documents: Any, *, hashes: bool = False) -> tuple[Iterator[Document], Analysis]:
    """The documents are read one at a time, as the result is."""
    steps = stock.analyzer_steps(model)
    shortest = 1 if steps.tokenize is None else _shortest_word(model.token_pattern)
    # No word character is a surrogate. Any other term is checked for one, once its marks are gone.
    checks_terms = hashes and (steps.tokenize is None or not shortest)
    decomposes = (
        bool(shortest)
        and not checks_terms
        and model.preprocessor is None
        and model.strip_accents == "unicode"
    )
    texts = _texts(model, documents, steps, decomposes)
    if checks_terms:
        texts = _require_utf8(model, texts, steps)
    lowest, highest = map(int, model.ngram_range)
    analysis = Analysis(
        model.analyzer, lowest, highest, shortest or 1, decomposes, frozenset(steps.stop_words or ())
    )
    if steps.tokenize and not shortest:
        return map(steps.tokenize, texts), analysis
    encode = str.encode
    return (encode(text, "utf-8", "surrogatepass") for text in texts), analysis


def matrix(counts: Counts, width: int, dtype: Any) -> Any:
    index = np.int32 if counts.starts[-1] <= np.iinfo(np.int32).max else np.int64
    arrays = counts.values, counts.columns.astype(index, copy=False), counts.starts.astype(index)
    X = csr_type()(arrays, shape=(len(counts.starts) - 1, width), dtype=dtype)
    X.has_sorted_indices = True
    return X
