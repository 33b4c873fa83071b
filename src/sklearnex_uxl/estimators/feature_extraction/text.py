"""CountVectorizer, TfidfVectorizer and HashingVectorizer. No call turns to stock once it has read a document.

Stock's fit counts, prunes and sorts. Through those steps the vocabulary stays empty and its terms stay bytes,
and the last step makes strings of those that are left.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from sklearnex_uxl.data.spec import ANY_KIND
from sklearnex_uxl.dispatch.call import current_call
from sklearnex_uxl.dispatch.override import Override, Seam
from sklearnex_uxl.estimators.feature_extraction import analysis
from sklearnex_uxl.operations.contract import Array, BadInput, Declined, Task
from sklearnex_uxl.operations.text import Terms, count_terms, hash_terms, rank_terms, term_strings
from sklearnex_uxl.stock import text as stock
from sklearnex_uxl.stock.encoders import wraps_output


@dataclass
class _Pending:
    """The terms that are left, in the order of their first appearance, and the column of each."""

    terms: Terms
    numbers: Array
    columns: Array

    def fill(self, vocabulary: dict[str, Any], columns: Any) -> None:
        vocabulary.update(zip(term_strings(self.terms, self.numbers), columns, strict=True))


def _for_own_model(
    replacement: Callable[..., Any], step: Callable[..., Any], model: Any, *args: Any, **kwargs: Any
) -> Any:
    """The code that yields the documents may use another vectoriser, of a class that is not patched."""
    return (replacement if model is current_call().estimator else step)(model, *args, **kwargs)


def _count(model: Any, raw_documents: Any, fixed_vocab: bool) -> tuple[dict[str, Any], Any]:
    vocabulary = model.vocabulary_ if fixed_vocab else {}
    if fixed_vocab and not (type(vocabulary) is dict and vocabulary):
        raise Declined("vocabulary_ is not a plain dictionary")
    counts, terms = count_terms(*analysis.prepared(model, raw_documents), vocabulary)
    if fixed_vocab:
        return vocabulary, analysis.matrix(counts, len(vocabulary), model.dtype)
    if not len(numbers := np.arange(len(terms.starts) - 1)):
        raise ValueError(stock.NO_TERMS)
    current_call().state["terms"] = _Pending(terms, numbers, numbers)
    return vocabulary, analysis.matrix(counts, len(numbers), model.dtype)


def _sort(model: Any, X: Any, vocabulary: dict[str, Any]) -> Any:
    pending = current_call().state["terms"]
    pending.columns = rank_terms(pending.terms, pending.numbers)
    X.indices = pending.columns.astype(X.indices.dtype).take(X.indices)
    if model.max_features is None:
        pending.fill(vocabulary, pending.columns.tolist())
    return X


def _limit(model: Any, X: Any, vocabulary: dict[str, Any], high: float, low: float, limit: int | None) -> Any:
    pending, frequencies = current_call().state["terms"], np.bincount(X.indices, minlength=X.shape[1])
    kept = np.flatnonzero((frequencies >= low) & (frequencies <= high))
    if limit is not None and len(kept) > limit:
        # NumPy's unstable sort settles ties, so it must be given what stock gives it.
        totals = np.asarray(X.sum(axis=0)).ravel()[kept]
        kept = np.sort(kept[(-totals).argsort()[:limit]])
    if not len(kept):
        raise ValueError(stock.NO_TERMS_LEFT)
    places = np.full(X.shape[1], -1)
    places[kept] = np.arange(len(kept))
    columns = places[pending.columns]
    pending.numbers, pending.columns = pending.numbers[columns >= 0], columns[columns >= 0]
    if limit is not None:
        pending.fill(vocabulary, pending.columns)  # as NumPy's integers, like stock's
    # A new matrix either way, which does not claim that its columns are in order.
    return X[:, kept] if len(kept) < X.shape[1] else type(X)((X.data, X.indices, X.indptr), X.shape)


def _check_hashing(model: Any, X: Any) -> Task:
    if isinstance(X, str) or not (
        isinstance(model.n_features, int | np.integer) and 0 < model.n_features < 2**31
    ):
        raise BadInput("X is one string, or n_features is out of range")
    if np.dtype(model.dtype).name not in ("float64", "float32", "int64", "int32") or wraps_output(model):
        raise Declined("the dtype is narrow or unsigned, or the output is a data frame")
    return analysis.check(model, X)


def _hash(model: Any, X: Any) -> Any:
    width = int(model.n_features)
    counts = hash_terms(*analysis.prepared(model, X, hashes=True), width, signs=bool(model.alternate_sign))
    if len(counts.starts) == 1:
        return stock.hashed(model, [])  # raises stock's error
    values = np.ones_like(counts.values) if model.binary else counts.values
    hashed = analysis.matrix(counts._replace(values=values), width, model.dtype)
    return hashed if model.norm is None else normalize(hashed, norm=model.norm, copy=False)


def _counting(subject: type, method: str) -> Override:
    steps: dict[str, Any] = {stock.COUNT: _count} | (
        {} if method == "transform" else {stock.SORT: _sort, stock.LIMIT: _limit}
    )
    seams = tuple(
        Seam(f"{stock.MODULE}:{subject.__name__}.{name}", partial(_for_own_model, step), wraps=True)
        for name, step in steps.items()
    )
    return Override(
        subject,
        method,
        analysis.check,
        seams=seams,
        characters=analysis.characters if method == "transform" else None,
        accepts=ANY_KIND,
        auxiliary=True,
    )


OVERRIDES = (
    *(
        _counting(subject, method)
        for subject in (CountVectorizer, TfidfVectorizer)
        for method in ("fit", "fit_transform", "transform")
    ),
    Override(HashingVectorizer, "transform", _check_hashing, _hash, accepts=ANY_KIND, auxiliary=True),
)
