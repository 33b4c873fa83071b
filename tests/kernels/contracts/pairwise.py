import numpy as np

from sklearnex_uxl.backends.native.pairwise import BASES, FINISHES
from tests.contract import blank
from tests.kernels.contracts.native import Native

_MEASURES = [
    ("product", "tanh"),
    ("product", "power"),
    ("cosine", "clip"),
    ("expansion", "exp"),
    ("squares", "root"),
    ("manhattan", "none"),
    ("chebyshev", "none"),
]


def _operands(X, Y, base, random):
    dtype = random.choice([X.dtype.char, "d"])
    X_means, Y_means, origin = (
        random.normal(size=size * (X is not Y and random.random() < 0.5)).astype(dtype)
        for size in (len(X), len(Y), X.shape[1])
    )
    named = {"X": X, "Y": Y, "X_means": X_means, "Y_means": Y_means, "origin": origin}
    return {**named, "base": BASES.index(base), "least_norm": 1e-6}


def _others(X, random):
    return random.normal(size=(random.choice([1, 11, 50]), X.shape[1])).astype(X.dtype)


def _sums(X, Y, X_means, Y_means, origin, base, least_norm):
    assert base >= 0
    X, Y = (
        rows - (origin if origin.size else 0) - (means[:, None] if means.size else 0)
        for rows, means in ((X, X_means), (Y, Y_means))
    )
    if BASES[base] == "cosine":
        norms = [np.sqrt(np.square(rows).sum(axis=1, keepdims=True)) for rows in (X, Y)]
        X, Y = (rows / np.where(norm < least_norm, 1, norm) for rows, norm in zip((X, Y), norms, strict=True))
    if BASES[base] in ("product", "cosine"):
        return X @ Y.T
    gaps = np.abs(X[:, None] - Y)
    return (
        gaps.max(axis=2)
        if BASES[base] == "chebyshev"
        else (gaps ** (1 + (BASES[base] != "manhattan"))).sum(2)
    )


class PairMatrix(Native):
    name, writes, unspoiled = "pair_matrix", ("out",), ("degree",)

    def arguments(self, X, random):
        (base, finish), mirror = _MEASURES[random.integers(len(_MEASURES))], random.random() < 0.3
        Y = X if mirror else _others(X, random)
        return {
            **_operands(X, Y, base, random),
            "finish": FINISHES.index(finish),
            "scale": -0.1 if finish == "exp" else 0.1,
            "shift": 0.5,
            "degree": 3,
            "mirror": mirror,
            "out": blank((len(X), len(Y)), X.dtype),
            "threads": 2,
        }

    def verify(
        self, call, X, Y, X_means, Y_means, origin, base, least_norm, finish, scale, shift, mirror, out
    ):
        assert np.isfinite(X).all() and finish >= 0
        # To mirror is the caller's promise that both sides are one matrix.
        if not call.is_tame or (mirror and (X_means.size or Y_means.size or not np.array_equal(X, Y))):
            return
        values = _sums(X, Y, X_means, Y_means, origin, base, least_norm) * scale + shift
        steps = {"root": np.sqrt, "clip": lambda v: v.clip(0, 2), "exp": np.exp, "tanh": np.tanh}
        finished = values**3 if FINISHES[finish] == "power" else steps.get(FINISHES[finish], np.copy)(values)
        call.agree(out, finished)


class ClosestRows(Native):
    name, writes = "closest_rows", ("indices", "values", "seconds")

    def arguments(self, X, random):
        operands = _operands(X, _others(X, random), random.choice(BASES), random)
        indices, values = blank(len(X), np.int64), blank(len(X), operands["origin"].dtype)
        return {
            **operands,
            "sign": int(random.choice([1, -1])),
            "indices": indices,
            "values": values,
            "seconds": values.copy(),
            "threads": 2,
        }

    def verify(self, call, X, Y, X_means, Y_means, origin, base, least_norm, sign, indices, values, seconds):
        costs = sign * _sums(X, Y, X_means, Y_means, origin, base, least_norm)
        call.picks_least(indices, costs)
        call.agree(values, costs.min(axis=1))
        if costs.shape[1] > 1:
            call.agree(seconds, np.sort(costs)[:, 1])


CONTRACTS = [PairMatrix(), ClosestRows()]
