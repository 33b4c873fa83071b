"""The steps of latent Dirichlet allocation, and of non-negative matrix factorisation."""

from __future__ import annotations

from typing import NamedTuple

from sklearnex_uxl.operations.contract import Array, operation


class Inference(NamedTuple):
    prior: float
    floor: float  # added to a word's probability
    most_steps: int
    tolerance: float  # of the mean change in a document's shares


class Evidence(NamedTuple):
    """A topic's expected count of a word is its geometric mean, times the sum of weight times ratio."""

    weights: Array  # by document and topic
    ratios: Array  # for each entry of X


@operation
def document_topics(
    X: Array, means: Array, start: Array, inference: Inference, *, gathers: bool
) -> tuple[Array, Evidence]:
    """The float64 parameters of each document's topics, and if it `gathers`, the evidence for the topics.

    X is CSR. `means` is exp(E[log p]) by topic and word.
    """


@operation
def update_topics(
    X: Array, evidence: Evidence, topics: Array, means: Array, keep: float, offset: float, gain: float
) -> tuple[Array, Array]:
    """``keep * topics + offset + gain * expected counts`` in float64, and the `means` of that."""


@operation
def word_bound(X: Array, document_logs: Array, topic_logs: Array) -> float:
    """The sum of ``X * log(exp(document_logs) @ exp(topic_logs))``, for a CSR matrix."""


@operation
def factor_numerators(X: Array, W: Array, F: Array, floor: float) -> Array:
    """``X @ F``, or with a `floor` above zero ``(X / maximum(W @ F.T, floor)) @ F``. X is dense or CSR."""


@operation
def log_ratios(X: Array, W: Array, F: Array, floor: float) -> float:
    """The sum of ``X * (log(X / maximum(W @ F.T, floor)) - 1)``, over the entries of X above the `floor`."""


@operation
def sweep_factor(W: Array, numerators: Array, gram: Array, l1: float, order: Array) -> float:
    """One sweep of non-negative coordinate descent on a row-major W, in place, over the columns in `order`.

    The gradient is ``W @ gram - numerators + l1``. Returns the sum of the sizes of the projected gradients.
    """


@operation
def scale_factor(
    W: Array, numerators: Array, gram: Array | None, offsets: Array, l2: float, floor: float
) -> None:
    """``W *= numerators / (W @ gram + offsets + l2 * W)``, in which `floor` stands in for a zero."""
