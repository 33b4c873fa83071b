"""A value is compared where the input is of the model's kind: tame, and not negative."""

import numpy as np
from scipy.special import digamma, logsumexp

from tests.contract import blank
from tests.kernels.contracts.native import Native, compressed, expanded


def entries(X, random):
    return dict(zip(("values", "columns", "starts"), compressed(np.abs(X), random), strict=True))


def positive(random, *shape, dtype=np.float64):
    return random.uniform(0.1, 1, shape).astype(dtype)


def is_sound(call, *arrays, least=0.0):
    return call.is_tame and all(np.all(np.asarray(each) >= least) for each in arrays)


def geometric_means(parameters):
    parameters = parameters.astype(float)
    return np.exp(digamma(parameters) - digamma(parameters.sum(axis=1, keepdims=True)))


class DocumentTopics(Native):
    name, writes, updates, unspoiled = "document_topics", ("weights", "ratios"), ("shares",), ("most_steps",)

    def arguments(self, X, random):
        counts, topics = entries(X.astype(float), random), int(random.choice([1, 5, 9]))
        rules = {
            "topics": positive(random, X.shape[1], topics),
            "prior": 0.1,
            "floor": 1e-16,
            "most_steps": 1,
            "tolerance": 1e-3,
        }
        results = {"shares": positive(random, len(X), topics), "weights": blank((len(X), topics))}
        return counts | rules | results | {"ratios": blank(len(counts["values"])), "threads": 2}

    def verify(self, call, values, columns, starts, topics, prior, floor, shares):
        X, start = expanded(values, columns, starts, len(topics)), call.before["shares"]
        if is_sound(call, values, prior, floor) and is_sound(call, topics, start, least=0.1):
            theta = geometric_means(start)
            call.agree(shares, theta * ((X / (theta @ topics.T + floor)) @ topics) + prior, 1e-7)


class UpdateTopics(Native):
    name, writes = "update_topics", ("updated", "means")

    def arguments(self, X, random):
        shape = 3, X.shape[1]
        given = {
            "weights": positive(random, len(X), 3),
            "old": positive(random, *shape),
            "old_means": positive(random, *shape),
        }
        rest = {
            "keep": 0.5,
            "offset": 0.1,
            "gain": 2.0,
            "updated": blank(shape),
            "means": blank(shape),
            "threads": 2,
        }
        return entries(X.astype(float), random) | given | rest

    def verify(
        self, call, values, columns, starts, weights, old, old_means, keep, offset, gain, updated, means
    ):
        X = expanded(values, columns, starts, old.shape[1])
        if call.is_tame:
            call.agree(updated, keep * old + offset + gain * (weights.T @ X) * old_means)
        if is_sound(call, updated, least=1e-3):
            call.agree(means, geometric_means(updated), 1e-7)


class WordBound(Native):
    name = "word_bound"

    def arguments(self, X, random):
        logs = {"documents": -positive(random, len(X), 5), "words": -positive(random, X.shape[1], 5)}
        return entries(X.astype(float), random) | logs | {"threads": 2}

    def verify(self, call, values, columns, starts, documents, words):
        X = expanded(values, columns, starts, len(words))
        if call.is_tame and X.size:
            call.agree(call.result, (X * logsumexp((documents[:, None] + words).astype(float), axis=2)).sum())


class DenseNumerators(Native):
    name, writes, more_shapes = "dense_numerators", ("out",), ((9, 2_000), (300, 9))

    def data(self, X, random):
        return {"X": np.abs(X)}

    def arguments(self, X, random):
        count = int(random.choice([1, 5, 37]))
        factors = {
            name: positive(random, size, count, dtype=X.dtype)
            for name, size in zip("WF", X.shape, strict=True)
        }
        rest = {"floor": 1e-7 * int(random.integers(2)), "out": blank((len(X), count), X.dtype), "threads": 2}
        return self.data(X, random) | factors | rest

    def verify(self, call, X, W, F, floor, out):
        if not len(out):
            if is_sound(call, W, F, X, least=1e-30) and 1e-30 < floor < 1:
                call.agree(call.result, (X * (np.log(X / np.maximum(W @ F.T, floor)) - 1))[floor < X].sum())
        elif is_sound(call, W, F):
            call.agree(out, (X / np.maximum(W @ F.T, floor) if floor > 0 else X) @ F)


class SparseNumerators(DenseNumerators):
    name, more_shapes, data = "sparse_numerators", (), staticmethod(entries)

    def verify(self, call, values, columns, starts, W, F, floor, out):
        super().verify(call, expanded(values, columns, starts, len(F)), W, F, floor, out)


class SweepFactor(Native):
    name, updates = "sweep_factor", ("W",)

    def factors(self, X, random):
        gram = (
            np.eye(X.shape[1], dtype=X.dtype) + positive(random, X.shape[1], X.shape[1], dtype=X.dtype) / 50
        )
        return {"W": np.maximum(X, 0), "numerators": positive(random, *X.shape, dtype=X.dtype), "gram": gram}

    def arguments(self, X, random):
        return self.factors(X, random) | {"l1": 0.1, "order": random.permutation(X.shape[1]), "threads": 2}

    def verify(self, call, W, numerators, gram, l1, order):
        if is_sound(call, gram.diagonal(), least=0.5):
            expected = call.before["W"].astype(W.dtype)
            for t in order:
                expected[:, t] = np.maximum(
                    expected[:, t] - (expected @ gram[t] - numerators[:, t] + l1) / gram[t, t], 0
                )
            call.agree(W, expected)


class ScaleFactor(SweepFactor):
    name = "scale_factor"

    def arguments(self, X, random):
        rest = {
            "offsets": positive(random, X.shape[1], dtype=X.dtype),
            "l2": 0.1,
            "floor": 1e-7,
            "threads": 2,
        }
        return self.factors(X, random) | rest

    def verify(self, call, W, numerators, gram, offsets, l2):
        before = call.before["W"].astype(W.dtype)
        if is_sound(call, before, gram, l2) and is_sound(call, offsets, least=0.1):
            call.agree(
                W, before * numerators / ((before @ gram.T if len(gram) else 0) + offsets + l2 * before)
            )


CONTRACTS = [
    DocumentTopics(),
    UpdateTopics(),
    WordBound(),
    DenseNumerators(),
    SparseNumerators(),
    SweepFactor(),
    ScaleFactor(),
]
