import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import (
    Native,
    compressed,
    expanded,
    softmax,
    some_weights,
    weights_or_ones,
)


def _problem(X, random):
    outputs = random.choice([1, 3, 7])
    model, direction = random.normal(size=(2, X.shape[1] + 1, outputs))
    return {
        "labels": random.integers(max(outputs, 2), size=len(X)).astype(X.dtype),
        "weights": some_weights(len(X), random, X.dtype),
        "model": model,
        "direction": direction if random.random() < 0.4 else np.empty((0, 0)),
        "out": blank(model.shape),
        "threads": 2,
    }


def _by_class(scores):
    """One score is that of the second of two classes."""
    return np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores


def _verify_pass(call, X, labels, weights, model, direction, out):
    """The labels are the caller's own codes, which no pass spends a read on checking."""
    rows, outputs = np.c_[X, np.ones(len(X))], model.shape[1]
    weights, scores = weights_or_ones(weights, len(X)), _by_class(rows @ model)
    shares, totals = softmax(scores)
    if not call.is_tame:
        assert np.isfinite(X).all() or not np.isfinite(out).all()
    elif direction.size:
        steps = _by_class(rows @ direction)
        slopes = shares * (steps - (shares * steps).sum(axis=1, keepdims=True))
        call.agree(out, (rows.T * weights) @ slopes[:, -outputs:])
    elif (is_own := labels[:, None] == np.arange(scores.shape[1])).any(axis=1).all():
        call.agree(out, (rows.T * weights) @ (shares - is_own)[:, -outputs:])
        call.agree(call.result, weights @ (totals - scores[is_own]))


class LogisticDense(Native):
    name, writes, verify = "logistic_dense", ("out",), staticmethod(_verify_pass)

    def arguments(self, X, random):
        return {"X": X, **_problem(X, random)}


class LogisticSparse(Native):
    name, writes = "logistic_sparse", ("out",)

    def arguments(self, X, random):
        values, columns, starts = compressed(X, random, random.choice(["i", "l"]))
        return {
            "values": values,
            "columns": columns,
            "starts": starts,
            "cols": X.shape[1],
            **_problem(X, random),
        }

    def verify(self, call, values, columns, starts, cols, labels, weights, model, direction, out):
        _verify_pass(call, expanded(values, columns, starts, cols), labels, weights, model, direction, out)


class ClassProbabilities(Native):
    name, writes = "class_probabilities", ("out",)

    def arguments(self, X, random):
        return {"scores": X, "out": blank((len(X), max(X.shape[1], 2)), X.dtype), "threads": 2}

    def verify(self, call, scores, out):
        call.agree(out, softmax(_by_class(scores.clip(max=1e4) if scores.shape[1] == 1 else scores))[0])


class BestClasses(Native):
    """Its scores come from a projection that refuses NaN."""

    name, writes = "best_classes", ("out",)

    def arguments(self, X, random):
        return {"scores": X, "out": blank(len(X), np.int64), "threads": 2}

    def verify(self, call, scores, out):
        assert ((out >= 0) & (out < scores.shape[1])).all()
        assert ((out == scores.argmax(axis=1)) | np.isnan(scores).any(axis=1)).all()


CONTRACTS = [LogisticDense(), LogisticSparse(), ClassProbabilities(), BestClasses()]
