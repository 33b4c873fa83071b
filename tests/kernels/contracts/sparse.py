import numpy as np
from scipy.sparse import csr_array

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.backends.native.pairwise import BASES
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, compressed, expanded, some_weights, weights_or_ones


def _named(arrays, prefix=""):
    return {prefix + name: array for name, array in zip(("values", "indices", "starts"), arrays, strict=True)}


def _has_duplicates(indices, starts):
    cells = np.repeat(np.arange(len(starts) - 1), np.diff(starts)) * 2**32 + indices[: starts[-1]]
    return len(np.unique(cells)) < len(cells)


class SparseCrossProducts(Native):
    name, writes = "sparse_cross_products", ("out", "counts")
    more_shapes = ((900, 14),)

    def arguments(self, X, random):
        Y, columns = random.normal(size=(len(X), random.integers(3))), X.shape[1]
        return {
            **_named(compressed(X.astype(float), random)),
            "Y": Y,
            "weights": some_weights(len(X), random),
            "shift": random.normal(size=columns),
            "out": blank((columns + Y.shape[1] + 1,) * 2),
            "counts": blank(columns, np.int64),
            "threads": 2,
        }

    def verify(self, call, values, indices, starts, Y, weights, shift, out, counts):
        X, stored = (expanded(each, indices, starts, len(shift)) for each in (values, np.ones(len(values))))
        np.testing.assert_array_equal(counts, stored.sum(axis=0))
        if call.is_tame:
            Z = np.c_[X - stored * shift, Y, np.ones(len(X))]
            call.agree(out, Z.T * weights_or_ones(weights, len(X)) @ Z)


def _dual_gap(X, y, weights, coefficients, l1, l2, positive):
    residuals = y - X @ coefficients
    slopes = weights * residuals @ X - l2 * coefficients
    scale = min(1, l1 / max((slopes if positive else abs(slopes)).max(), l1))
    fit = weights @ residuals**2 + l2 * coefficients @ coefficients
    return fit * (1 + scale**2) / 2 + l1 * abs(coefficients).sum() - scale * weights * residuals @ y


class SparseDescent(Native):
    name, updates, unspoiled = "sparse_descent", ("coefficients",), ("most_sweeps",)

    def arguments(self, X, random):
        arrays, y = compressed(X.T.astype(float), random), random.normal(size=len(X))
        weights = some_weights(len(X), random)
        weights *= len(X) / (weights.sum() or 1)
        shares = weights_or_ones(weights, len(X)) / max(len(X), 1)
        return {
            **_named(arrays),
            "means": (expanded(*arrays, len(X)) @ shares).astype(float),
            "y": y - y @ shares,
            "weights": weights,
            "coefficients": np.zeros(X.shape[1]),
            "l1": 0.5,
            "l2": 0.1,
            "positive": random.random() < 0.3,
            "tolerance": 1e-6,
            "most_sweeps": 30,
            "seed": int(random.choice([-1, 7])),
            "screens": random.random() < 0.5,
            "checks_last_column": random.random() < 0.5,
            "threads": 2,
        }

    def verify(self, call, values, indices, starts, means, y, weights, coefficients, l1, l2, positive):
        """The gap is the one that the coefficients have, if the caller has centred as it must."""
        X, weights = expanded(values, indices, starts, len(y)).T, weights_or_ones(weights, len(y))
        X, (gap, _, sweeps) = X - means, call.result
        assert 0 <= sweeps <= 30
        errors = np.r_[weights @ X, weights @ y, weights.sum() - len(y)]
        if not (call.is_tame and abs(errors).max() < 1e-9 and weights.min(initial=1) > 1e-9):
            return
        call.agree(gap, _dual_gap(X, y, weights, coefficients, l1, l2, positive))


class DenseDescent(SparseDescent):
    name, unspoiled = "dense_descent", ("most_sweeps", "norms")  # the second is the caller's promise

    def arguments(self, X, random):
        given = list(super().arguments(X, random).items())
        columns, y = np.ascontiguousarray(X.T), random.normal(size=len(X)).astype(X.dtype)
        return {
            "columns": columns,
            "norms": np.square(columns, dtype=float).sum(axis=1),
            "y": y,
            **dict(given[6:]),
        }

    def verify(self, call, columns, norms, y, coefficients, l1, l2, positive):
        assert 0 <= call.result[2] <= 30
        if call.is_tame:
            problem = columns.T.astype(float), y.astype(float), np.ones(len(y))
            call.agree(call.result[0], _dual_gap(*problem, coefficients, l1, l2, positive))


class SparseLloydStep(Native):
    name, writes, updates = "sparse_lloyd_step", ("table", "labels", "means", "sizes", "shifts"), ("parts",)
    unspoiled = ("norms", "parts")  # the caller's promises

    def arguments(self, X, random):
        (rows, columns), count = X.shape, int(random.choice([2, 7, 70]))
        centres = random.normal(size=(count, columns)).astype(X.dtype)
        return {
            **_named(compressed(X, random)),
            "weights": random.uniform(0.5, 2, rows).astype(X.dtype),
            "centres": centres,
            "norms": np.square(centres).sum(axis=1),
            "edges": np.array([0, rows // 3, rows]),
            "table": np.zeros((columns + 16, count), X.dtype),
            "parts": np.zeros((1, count, columns), X.dtype),
            "labels": blank(rows, np.int32),
            "means": blank(centres.shape, X.dtype),
            "sizes": blank(count, X.dtype),
            "shifts": blank(count, X.dtype),
            "threads": 2,
        }

    def refuses(self, result):
        return False

    def verify(
        self, call, values, indices, starts, weights, centres, norms, parts, labels, means, sizes, shifts
    ):
        X = expanded(values, indices, starts, centres.shape[1])
        assert ((labels >= 0) & (labels < len(centres))).all() and not parts.any()
        if not is_tame(values, weights, centres):
            return
        call.picks_least(labels, norms - 2 * X @ centres.T)
        members = (labels == np.arange(len(centres))[:, None]) * weights
        if means.size and weights.min(initial=1) > 1e-9:
            assert call.result == members.any(axis=1).all()
            if call.result:
                call.agree(sizes, members.sum(axis=1))
                call.agree(means, members @ X / sizes[:, None])
                call.agree(shifts, np.sqrt(np.square(means - centres).sum(axis=1)))


class SparsePairs(Native):
    name, covers, writes = (
        "compare_sparse",
        ("SingleSparsePairs", "DoubleSparsePairs"),
        ("out", "least", "places"),
    )
    unspoiled = ("degree", "finish", "scale", "shift")

    def arguments(self, X, random):
        base, others = str(random.choice(["product", "expansion", "manhattan"])), int(random.choice([3, 70]))
        Y = (
            random.normal(size=(others, X.shape[1]))
            * (random.random(X.shape[1]) > random.random((others, 1)))
        ).astype(X.dtype)
        by_column, rows, has_norms = (
            csr_array(Y.T),
            csr_array(np.where(abs(X) < 0.5, 0, X)),
            base == "expansion",
        )
        return {
            **_named((by_column.data, by_column.indices, by_column.indptr), "their_"),
            "others": others,
            "their_norms": np.square(Y).sum(axis=1)[: others * has_norms],
            "base": BASES.index(base),
            **{"finish": 0, "scale": 1.0, "shift": 0.0, "degree": 1, "queries": len(X)},
            **_named((rows.data, rows.indices, rows.indptr)),
            "norms": np.square(rows.toarray()).sum(axis=1)[: len(X) * has_norms],
            "own": random.integers(others, size=len(X) * (random.random() < 0.5)),
            "out": blank((len(X), others), X.dtype),
            "least": blank((len(X), 2), X.dtype),
            "places": blank((len(X), 2), np.int64),
        }

    def run(self, arguments):
        values = list(arguments.values())
        is_single = getattr(arguments["out"], "dtype", None) == np.float32
        pairs = (kernels().SingleSparsePairs if is_single else kernels().DoubleSparsePairs)(*values[:11])
        pairs.nearest(*values[11:16], *values[17:], 2)
        return pairs.matrix(*values[11:17], 2)

    def verify(
        self,
        call,
        their_values,
        their_indices,
        their_starts,
        others,
        their_norms,
        base,
        values,
        indices,
        starts,
        norms,
        own,
        out,
        least,
        places,
    ):
        Y = expanded(their_values, their_indices, their_starts, others).T
        X = expanded(values, indices, starts, Y.shape[1])
        if (
            not call.is_tame
            or _has_duplicates(indices, starts)
            or _has_duplicates(their_indices, their_starts)
        ):
            return
        expected = abs(X[:, None] - Y).sum(axis=2) if BASES[base] == "manhattan" else X @ Y.T
        if BASES[base] == "expansion":
            expected = np.maximum(norms[:, None] - 2 * expected + their_norms, 0)
        expected[np.arange(len(own)), own] = 0
        call.agree(out, expected)
        call.agree(least, np.sort(expected)[:, : least.shape[1]])
        call.agree(least, np.take_along_axis(expected, places, axis=1))


CONTRACTS = [SparseCrossProducts(), SparseDescent(), DenseDescent(), SparseLloydStep(), SparsePairs()]
