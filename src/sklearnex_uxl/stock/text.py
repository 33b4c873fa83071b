"""The vectorisers' private steps."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, NamedTuple

MODULE = "sklearn.feature_extraction.text"
COUNT, SORT, LIMIT = "_count_vocab", "_sort_features", "_limit_features"

# The texts of errors, which users' programs match.
NO_TERMS = "empty vocabulary; perhaps the documents only contain stop words"
NO_TERMS_LEFT = "After pruning, no terms remain. Try a lower min_df or a higher max_df."


class Steps(NamedTuple):
    """Of an analyzer that is not the user's own, in their order."""

    decode: Callable[[Any], Any]
    preprocess: Callable[[Any], Any]
    tokenize: Callable[[Any], Any] | None
    stop_words: frozenset[Any] | None
    ngrams: Callable[[Any], Any]


def analyzer_steps(model: Any) -> Steps:
    """It gives stock's errors and warnings about the parameters."""
    names = "decoder", "preprocessor", "tokenizer", "stop_words", "ngrams"
    return Steps(*map(model.build_analyzer().keywords.get, names))


def reduces_white_space_as_usual(model: Any) -> bool:
    return (
        getattr(model._white_spaces, "pattern", None) == r"\s\s+" and model._white_spaces.flags == re.UNICODE
    )


def hashed(model: Any, rows_of_terms: list[Any]) -> Any:
    return model._get_hasher().transform(rows_of_terms)
