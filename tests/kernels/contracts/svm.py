import numpy as np

from tests.contract import blank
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


def _layout(X, vectors, random):
    """Three classes, with a machine for each pair."""
    return {
        **_function(X, random),
        "coefficients": random.normal(size=(2, len(vectors))),
        "starts": np.array([0, 1, len(vectors) // 2, len(vectors)]),
        "targets": np.array([[0, 1], [0, 2], [1, 2]]),
        "out": blank((len(X), 3)),
        "threads": 2,
    }


def _verify_expansion(call, X, vectors, coefficients, starts, targets, out):
    assert (targets >= 0).all() and (np.diff(starts) >= 0).all()
    values, expected = _kernel(call, X, vectors), np.zeros_like(out)
    for begin, end, outputs in zip(starts[:-1], starts[1:], targets, strict=True):
        np.add.at(expected.T, outputs, coefficients[:, begin:end] @ values[:, begin:end].T)
    if call.is_tame:
        call.agree(out, expected)


class DenseExpansion(Native):
    name, writes, verify = "dense_expansion", ("out",), staticmethod(_verify_expansion)

    def arguments(self, X, random):
        vectors = random.normal(size=(random.choice([3, 60]), X.shape[1]))
        return {"X": X, "vectors": vectors, "origin": vectors[0] / 2, **_layout(X, vectors, random)}


class SparseExpansion(Native):
    name, writes = "sparse_expansion", ("out",)

    def arguments(self, X, random):
        vectors = random.normal(size=(random.choice([3, 21]), X.shape[1]))
        matrices = _sparse("x_", X, random) | _sparse("v_", vectors, random)
        return {**matrices, "cols": X.shape[1], **_layout(X, vectors, random)}

    def verify(self, call, cols, coefficients, starts, targets, out):
        X, vectors = (
            expanded(*(call.before[prefix + name] for name in ("values", "columns", "starts")), cols)
            for prefix in ("x_", "v_")
        )
        _verify_expansion(call, X, vectors, coefficients, starts, targets, out)


def _problems(X, random):
    """A classification of all the rows, and a regression on some."""
    rows, some = len(X), min(len(X), 4)
    targets, variables = random.normal(size=some), rows + 2 * some
    return {
        **_function(X, random),
        "sizes": np.array([[rows, rows, rows // 2], [some, 2 * some, some]]),
        "samples": np.r_[random.permutation(rows), :some].astype(np.int32),
        "linear": np.r_[-np.ones(rows), 0.1 - targets, 0.1 + targets],
        "bounds": random.uniform(0.5, 1, variables),
        "alpha": np.zeros(variables),
        "by_sign": False,
        "tolerance": 1e-3,
        "shrinking": random.random() < 0.7,
        "max_steps": 2000,
        "cache_bytes": float(random.choice([0, 1e6])),
        "reports": blank((2, 4)),
        "threads": 2,
    }


def _verify_solutions(call, X, sizes, samples, linear, bounds, alpha, by_sign, tolerance, reports):
    """Each is feasible and, unless its steps ran out, no two variables could gain more than `tolerance`."""
    assert tolerance > 0 and (samples >= 0).all() and ((alpha >= 0) & (alpha <= bounds)).all()
    ends = np.cumsum(sizes, axis=0)
    for (count, variables, positives), (last, end, _), report in zip(sizes, ends, reports, strict=True):
        rows, own = X[samples[last - count : last]], slice(end - variables, end)
        kernel = np.tile(_kernel(call, rows, rows), (variables // count,) * 2)
        if not call.is_tame or np.isnan(report).any():
            continue
        signs = np.where(np.arange(variables) < positives, 1, -1)
        call.agree(signs @ alpha[own], signs @ call.before["alpha"][own])
        pulls = -signs * linear[own] - kernel @ (signs * alpha[own])
        below, above = alpha[own] < bounds[own], alpha[own] > 0
        risers, fallers = pulls[np.where(signs > 0, below, above)], pulls[np.where(signs > 0, above, below)]
        gap = risers.max(initial=-np.inf) - fallers.min(initial=np.inf)
        # The solver holds kernel values in float32.
        assert report[3] or by_sign or gap < tolerance + 1e-6 * np.abs(kernel).max() * variables


class DenseSmo(Native):
    name, writes, updates, unspoiled = "dense_smo", ("reports",), ("alpha",), ("max_steps",)

    def arguments(self, X, random):
        return {"X": X.astype(float), "origin": np.zeros(X.shape[1]), **_problems(X, random)}

    def verify(self, call, X, origin, sizes, samples, linear, bounds, alpha, by_sign, tolerance, reports):
        _verify_solutions(
            call, X - origin, sizes, samples, linear, bounds, alpha, by_sign, tolerance, reports
        )


class SparseSmo(DenseSmo):
    name = "sparse_smo"

    def arguments(self, X, random):
        return {**_sparse("", X, random), "cols": X.shape[1], **_problems(X, random)}

    def verify(self, call, cols, sizes, samples, linear, bounds, alpha, by_sign, tolerance, reports):
        X = expanded(*(call.before[name] for name in ("values", "columns", "starts")), cols)
        _verify_solutions(call, X, sizes, samples, linear, bounds, alpha, by_sign, tolerance, reports)


CONTRACTS = [DenseExpansion(), SparseExpansion(), DenseSmo(), SparseSmo()]
