import itertools

import numpy as np
from scipy.special import expit

from tests.contract import WIDE, blank
from tests.kernels.contracts.native import Native, compressed, expanded, squared_distances


def _function(X, random):
    return {"kind": int(random.integers(4)), "gamma": 1 / (X.shape[1] + 1), "coef0": 0.5, "degree": 2}


def kernel_values(X, Y, kind, gamma, coef0, degree):
    assert 0 <= kind < 4 and degree >= 0
    if kind == 2:
        return np.exp(-gamma * squared_distances(X, Y))
    products = X @ Y.T
    return [products, (gamma * products + coef0) ** degree, None, np.tanh(gamma * products + coef0)][kind]


def _kernel(call, X, Y):
    return kernel_values(X, Y, *(call.before[name] for name in ("kind", "gamma", "coef0", "degree")))


def _sparse(prefix, X, random):
    names = (prefix + name for name in ("values", "columns", "starts"))
    return dict(zip(names, compressed(X.astype(float), random), strict=True))


def _pairs(starts):
    """For each pair of classes, its cells in a table by class, and the size of its first class."""
    assert len(starts) > 2 and starts[0] == 0 and (np.diff(starts) >= 0).all()
    for i, j in itertools.combinations(range(len(starts) - 1), 2):
        first, second = np.arange(*starts[i : i + 2]), np.arange(*starts[j : j + 2])
        yield (np.repeat([j - 1, i], [len(first), len(second)]), np.r_[first, second]), len(first)


def _groups(count, classes):
    return np.arange(classes + 1) * count // classes


def _model(X, vectors, random):
    """With five classes, the fewer vectors are outnumbered by the pairs."""
    classes, answer = random.choice([2, 5]), int(random.integers(3))
    pairs = classes * (classes - 1) // 2
    return {
        **_function(X, random),
        "coefficients": random.normal(size=(classes - 1, len(vectors))),
        "starts": _groups(len(vectors), classes),
        "intercepts": random.normal(size=pairs),
        "slopes": random.normal(size=pairs),
        "offsets": random.normal(size=pairs),
        "answer": answer,
        "out": blank((len(X), [pairs, 1, classes][answer])),
        "threads": 2,
    }


def _verify_expansion(call, X, vectors, coefficients, starts, intercepts, answer, out):
    kernel, classes = _kernel(call, X, vectors), len(starts) - 1
    sums = [kernel[:, cells[1]] @ coefficients[cells] for cells, _ in _pairs(starts)]
    values = np.column_stack(sums) + intercepts
    if not call.is_tame:
        return
    if answer == 0:
        call.agree(out, values)
    elif answer == 1:
        chosen = np.where(values > 0, *np.triu_indices(classes, 1))
        votes = (chosen[:, :, None] == np.arange(classes)).sum(axis=1)
        assert (out[:, 0] == votes.argmax(axis=1))[(np.abs(values) > 1e-6).all(axis=1)].all()
    else:
        call.agree(out.sum(axis=1), np.ones(len(X)))
        if classes == 2:
            odds = (values * call.before["slopes"] + call.before["offsets"]).astype(float)
            assert np.abs(out[:, :1] - expit(-odds)).max(initial=0) < 0.01


class DenseExpansion(Native):
    name, writes, verify = "dense_expansion", ("out",), staticmethod(_verify_expansion)

    def arguments(self, X, random):
        vectors = random.normal(size=(random.choice([3, 60]), X.shape[1]))
        model = _model(X, vectors, random)
        origin = vectors[0] / 2 * (model["kind"] == 2)
        return {"X": X.astype(float), "vectors": vectors, "origin": origin, **model}


class SparseExpansion(Native):
    name, writes = "sparse_expansion", ("out",)

    def arguments(self, X, random):
        vectors = random.normal(size=(random.choice([3, 21]), X.shape[1]))
        matrices = _sparse("x_", X, random) | _sparse("v_", vectors, random)
        return {**matrices, "cols": X.shape[1], **_model(X, vectors, random)}

    def verify(self, call, cols, coefficients, starts, intercepts, answer, out):
        X, vectors = (_expanded(call, prefix, cols) for prefix in ("x_", "v_"))
        _verify_expansion(call, X, vectors, coefficients, starts, intercepts, answer, out)


def _expanded(call, prefix, cols):
    return expanded(*(call.before[prefix + name] for name in ("values", "columns", "starts")), cols)


def _limits(random):
    cache_bytes = float(random.choice([0, 1e6]))
    return {
        "tolerance": 1e-3,
        "shrinking": random.random() < 0.7,
        "max_steps": 2000,
        "cache_bytes": cache_bytes,
    }


def _verify_optimal(call, kernel, signs, linear, bounds, alpha):
    """No two variables could gain more than the tolerance."""
    pulls = -signs * linear - kernel @ (signs * alpha)
    below, above = alpha < bounds, alpha > 0
    risers, fallers = pulls[np.where(signs > 0, below, above)], pulls[np.where(signs > 0, above, below)]
    gap = risers.max(initial=-np.inf) - fallers.min(initial=np.inf)
    # The solver holds kernel values in float32.
    assert gap < call.before["tolerance"] + 1e-6 * np.abs(kernel).max() * len(alpha)


class _Fit(Native):
    """On a dense or a sparse matrix, as its name says."""

    unspoiled = ("max_steps",)

    def __init__(self, name):
        self.name = name

    def matrix(self, X, random):
        if self.name.startswith("dense"):
            return {"X": X.astype(float), "origin": np.zeros(X.shape[1]), **_function(X, random)}
        return {**_sparse("", X, random), "cols": X.shape[1], **_function(X, random)}

    def kernel(self, call, samples):
        assert call.before["tolerance"] > 0 and (samples >= 0).all()
        given = call.before
        X = given["X"].astype(WIDE) - given["origin"] if "X" in given else _expanded(call, "", given["cols"])
        return _kernel(call, X[samples], X[samples])


class Smo(_Fit):
    writes, updates = ("report",), ("alpha",)

    def arguments(self, X, random):
        """A classification or a regression."""
        rows, targets, regression = len(X), random.normal(size=len(X)), random.random() < 0.4
        linear = np.r_[0.1 - targets, 0.1 + targets] if regression else -np.ones(rows)
        return {
            **self.matrix(X, random),
            "samples": random.permutation(rows).astype(np.int32),
            "positives": rows if regression else rows // 2,
            "linear": linear,
            "bounds": random.uniform(0.5, 1, len(linear)),
            "alpha": np.zeros(len(linear)),
            "by_sign": False,
            **_limits(random),
            "report": blank(4),
            "threads": 2,
        }

    def verify(self, call, samples, positives, linear, bounds, alpha, by_sign, report):
        kernel = np.tile(self.kernel(call, samples), (len(alpha) // len(samples),) * 2)
        if call.is_tame and not np.isnan(report).any():
            signs = np.where(np.arange(len(alpha)) < positives, 1, -1)
            assert ((alpha >= 0) & (alpha <= bounds)).all()
            call.agree(signs @ alpha, signs @ call.before["alpha"])
            if not (report[3] or by_sign):
                _verify_optimal(call, kernel, signs, linear, bounds, alpha)


class Pairs(_Fit):
    writes = ("coefficients", "held_out", "intercepts", "steps")

    def arguments(self, X, random):
        rows = len(X)
        return {
            **self.matrix(X, random),
            "samples": random.permutation(rows).astype(np.int32),
            "class_starts": _groups(rows, 3),
            "bounds": random.uniform(0.5, 1, rows),
            "nu": 0.0,
            "seed": 7,
            **_limits(random),
            "coefficients": blank((2, rows)),
            "held_out": blank((2 * (random.random() < 0.6), rows)),
            "intercepts": blank(3),
            "steps": blank(3, np.int64),
            "threads": 2,
        }

    def verify(self, call, samples, class_starts, bounds, nu, coefficients, held_out):
        kernel = self.kernel(call, samples)
        for cells, positives in _pairs(class_starts) if call.is_tame and not nu and call.result < 2 else ():
            own, signs = cells[1], np.where(np.arange(len(cells[1])) < positives, 1, -1)
            alpha = signs * coefficients[cells]
            assert ((alpha >= 0) & (alpha <= bounds[own])).all() and np.isfinite(held_out).all()
            call.agree(signs @ alpha, 0)
            if call.result == 0:
                _verify_optimal(call, kernel[np.ix_(own, own)], signs, -1, bounds[own], alpha)


class FitSigmoids(Native):
    name, writes = "fit_sigmoids", ("slopes", "offsets")

    def arguments(self, X, random):
        values = np.resize(X.astype(float), (2, len(X)))
        return {
            "values": values,
            "starts": _groups(len(X), 3),
            "slopes": blank(3),
            "offsets": blank(3),
            "threads": 2,
        }

    def verify(self, call, values, starts, slopes, offsets):
        """The cross-entropy is flat there."""
        for (cells, firsts), slope, offset in zip(_pairs(starts), slopes, offsets, strict=True):
            own, seconds = values[cells], len(cells[0]) - firsts
            targets = np.repeat([(firsts + 1) / (firsts + 2), 1 / (seconds + 2)], [firsts, seconds])
            residuals = targets - 1 / (1 + np.exp(slope * own + offset))
            assert not call.is_tame or max(abs(residuals.sum()), abs(residuals @ own)) < 1e-4


CONTRACTS = [
    DenseExpansion(),
    SparseExpansion(),
    *(
        kind(f"{storage}_{name}")
        for kind, name in ((Smo, "smo"), (Pairs, "pairs"))
        for storage in ("dense", "sparse")
    ),
    FitSigmoids(),
]
