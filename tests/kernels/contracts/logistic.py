import numpy as np

from sklearnex_uxl.operations.regression import LOSSES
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


def _regression(X, random):
    kind = int(random.integers(len(LOSSES)))
    return {
        "y": random.random(len(X)).astype(X.dtype),
        "weights": some_weights(len(X), random, X.dtype),
        "model": random.normal(size=(X.shape[1] + 1, 1)) / (X.shape[1] + 1),
        "kind": kind,
        "shape": 1.35 if LOSSES[kind] == "huber" else float(random.choice([0, 1, 1.5, 2, 3])),
        "scale": 0.5,
        "out": blank((X.shape[1] + 1, 1)),
        "threads": 2,
    }


def _verify_regression(call, X, y, weights, model, kind, shape, scale, out):
    rows, weights = np.c_[X, np.ones(len(X))], weights_or_ones(weights, len(X))
    if not call.is_tame or not (
        np.abs(scores := rows @ model[:, 0]).max() < 5 and scale > 0 and 0 <= shape <= 3
    ):
        return
    slopes = {
        "squared": scores - y,
        "tweedie": (np.exp(scores) - y) * np.exp((1 - shape) * scores),
        "huber": 2 * ((scores - y) / scale).clip(-shape, shape),
    }
    call.agree(out[:, 0], (rows.T * weights) @ slopes[LOSSES[kind]])


class RegressionDense(Native):
    name, writes, verify = "regression_dense", ("out",), staticmethod(_verify_regression)

    def arguments(self, X, random):
        return {"X": X, **_regression(X, random)}


class RegressionSparse(Native):
    name, writes = "regression_sparse", ("out",)

    def arguments(self, X, random):
        arrays = zip(
            ("values", "columns", "starts"), compressed(X, random, random.choice(["i", "l"])), strict=True
        )
        return {**dict(arrays), "cols": X.shape[1], **_regression(X, random)}

    def verify(self, call, values, columns, starts, cols, y, weights, model, kind, shape, scale, out):
        _verify_regression(
            call, expanded(values, columns, starts, cols), y, weights, model, kind, shape, scale, out
        )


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


CONTRACTS = [
    LogisticDense(),
    LogisticSparse(),
    RegressionDense(),
    RegressionSparse(),
    ClassProbabilities(),
    BestClasses(),
]
