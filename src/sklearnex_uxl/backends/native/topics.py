"""The kernels of topic models."""

from __future__ import annotations

import numpy as np
from scipy.sparse import issparse

from sklearnex_uxl.backends.native.library import checking_indices, compressed, kernels, packed
from sklearnex_uxl.operations.contract import Array, Kernel, thread_budget
from sklearnex_uxl.operations.topics import Evidence, Inference


def _by_word(X: Array, by_topic: Array) -> tuple[Array, ...]:
    """The arrays of X, and a row of topics for each word. A few documents get only their own words."""
    counts, columns, starts = compressed(X, np.float64)
    if X.shape[1] > 4 * X.nnz > 0 and 0 <= columns.min() <= columns.max() < X.shape[1]:
        used, columns = np.unique(columns, return_inverse=True)
        by_topic = by_topic[:, used]
    return counts, packed(columns, np.int32), starts, packed(by_topic.T)


def document_topics(
    X: Array, means: Array, start: Array, inference: Inference, *, gathers: bool
) -> tuple[Array, Evidence]:
    shares = packed(start)
    evidence = Evidence(np.empty((len(shares) * gathers, len(means))), np.empty(X.nnz * gathers))
    with checking_indices():
        kernels().document_topics(*_by_word(X, means), *inference, shares, *evidence, thread_budget())
    return shares, evidence


def update_topics(
    X: Array, evidence: Evidence, topics: Array, means: Array, keep: float, offset: float, gain: float
) -> tuple[Array, Array]:
    out = np.empty(topics.shape), np.empty(topics.shape)
    given = evidence.ratios, *compressed(X, X.dtype)[1:], evidence.weights, packed(topics), packed(means)
    kernels().update_topics(*given, keep, offset, gain, *out, thread_budget())
    return out


def word_bound(X: Array, document_logs: Array, topic_logs: Array) -> float:
    with checking_indices():
        *counts, word_logs = _by_word(X, topic_logs)
        return kernels().word_bound(*counts, packed(document_logs), word_logs, thread_budget())


def _pass_over(X: Array, W: Array, F: Array, floor: float, out: Array) -> float:
    rest = packed(W, X.dtype), packed(F, X.dtype), floor, out, thread_budget()
    if not issparse(X):
        return kernels().dense_numerators(np.require(X, None, ("A", "E")), *rest)
    with checking_indices():
        return kernels().sparse_numerators(*compressed(X, X.dtype), *rest)


def factor_numerators(X: Array, W: Array, F: Array, floor: float) -> Array:
    _pass_over(X, W, F, floor, out := np.empty(W.shape, X.dtype))
    return out


def log_ratios(X: Array, W: Array, F: Array, floor: float) -> float:
    return _pass_over(X, W, F, floor, np.empty((0, W.shape[1]), X.dtype))


def sweep_factor(W: Array, numerators: Array, gram: Array, l1: float, order: Array) -> float:
    return kernels().sweep_factor(
        W, numerators, packed(gram, W.dtype), l1, packed(order, np.int64), thread_budget()
    )


def scale_factor(
    W: Array, numerators: Array, gram: Array | None, offsets: Array, l2: float, floor: float
) -> None:
    gram = W[:0] if gram is None else packed(gram, W.dtype)
    kernels().scale_factor(W, numerators, gram, packed(offsets, W.dtype), l2, floor, thread_budget())


KERNELS = {
    each.__name__: Kernel(each)
    for each in (
        document_topics,
        update_topics,
        word_bound,
        factor_numerators,
        log_ratios,
        sweep_factor,
        scale_factor,
    )
}
