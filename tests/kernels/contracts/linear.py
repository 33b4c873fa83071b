import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native, compressed, expanded, some_weights, weights_or_ones


def _unflattened(values, by_column, columns):
    return values.reshape((-1, columns), order="F" if by_column else "C")


def _extremes(X):
    return np.fmin.reduce(X, initial=np.inf), np.fmax.reduce(X, initial=-np.inf)


class ColumnExtremes(Native):
    name, writes = "column_extremes", ("lowest", "highest")

    def arguments(self, X, random):
        lowest, highest = blank((2, X.shape[1]), X.dtype)
        by_column = random.random() < 0.5
        return {"X": X.ravel(), "by_column": by_column, "lowest": lowest, "highest": highest, "threads": 2}

    def verify(self, call, X, by_column, lowest, highest):
        np.testing.assert_array_equal((lowest, highest), _extremes(_unflattened(X, by_column, len(lowest))))


class ColumnSums(Native):
    name, writes = "column_sums", ("out",)

    def arguments(self, X, random):
        weights, shift = some_weights(len(X), random), random.normal(size=X.shape[1])
        return {"X": X, "weights": weights, "shift": shift, "out": blank((6, X.shape[1])), "threads": 2}

    def verify(self, call, X, weights, shift, out):
        missing = np.isnan(X)
        w, offsets = (
            np.where(missing, 0, weights_or_ones(weights, len(X))[:, None]),
            np.where(missing, 0, X - shift),
        )
        call.agree(out[:4], np.sum([w, missing, w * offsets, w * offsets**2], axis=1))
        np.testing.assert_array_equal(out[4:], _extremes(X))


class CrossProducts(Native):
    name, writes = "cross_products", ("out",)

    def arguments(self, X, random):
        Y = random.normal(size=(len(X), random.integers(3)))
        size = X.shape[1] + Y.shape[1]
        return {
            "X": X,
            "Y": Y,
            "weights": some_weights(len(X), random),
            "shift": random.normal(size=size),
            "in_double": random.random() < 0.5,
            "out": blank((size + 1, size + 1)),
            "threads": 2,
        }

    def verify(self, call, X, Y, weights, shift, out):
        Z = np.c_[np.c_[X, Y] - shift, np.ones(len(X))] * np.sqrt(weights_or_ones(weights, len(X)))[:, None]
        call.agree(out, Z.T @ Z)


class Project(Native):
    name, writes = "project", ("out",)

    def arguments(self, X, random):
        dtype, outputs = random.choice([X.dtype.char, "d"]), random.choice([1, 3, 20])
        W = random.normal(size=(outputs, X.shape[1])).astype(dtype)
        origin, bias, out = (
            W[0] / 2,
            random.normal(size=outputs).astype(dtype),
            blank((len(X), outputs), dtype),
        )
        return {"X": X, "W": W, "origin": origin, "bias": bias, "out": out, "threads": 2}

    def verify(self, call, X, W, origin, bias, out):
        assert np.isfinite(out).all()
        call.agree(out, (X - origin) @ W.T + bias)


class Rescale(Native):
    name, writes = "rescale", ("out",)

    def arguments(self, X, random):
        shift, scale = random.uniform(1, 2, (2, X.shape[1])).astype(random.choice([X.dtype.char, "d"]))
        return {
            "X": X.ravel(),
            "by_column": random.random() < 0.5,
            "shift": shift,
            "scale": scale,
            "divide": random.random() < 0.5,
            "lowest": -2.0,
            "highest": 3.0,
            "out": blank(X.size, X.dtype),
            "threads": 2,
        }

    def holds_for(self, arguments):
        # Dividing by zero is as wild as infinity, and is refused like it.
        self._divides_by_zero = (
            isinstance(scale := arguments["scale"], np.ndarray) and (abs(scale) < 1e-30).any()
        )
        return super().holds_for(arguments)

    def refuses(self, result):
        return result is False and not self._divides_by_zero

    def verify(self, call, X, by_column, shift, scale, divide, lowest, highest, out):
        X = _unflattened(X, by_column, len(shift))
        mapped = (X - shift) / scale if divide else X * scale + shift
        if call.result and out.size:
            raised = np.where(mapped < lowest, lowest, mapped)
            call.agree(_unflattened(out, by_column, len(shift)), np.where(raised > highest, highest, raised))


class SparseProduct(Native):
    name, writes = "sparse_product", ("out",)

    def arguments(self, X, random):
        values, columns, starts = compressed(X, random, random.choice(["i", "l"]))
        transposed, twice, width = random.random() < 0.5, random.random() < 0.5, random.choice([1, 8, 11])
        return {
            "values": values,
            "columns": columns,
            "starts": starts,
            "cols": X.shape[1],
            "transposed": transposed,
            "twice": twice,
            "B": random.normal(size=(X.shape[not transposed], width)),
            "out": blank((X.shape[transposed != twice], width), X.dtype),
            "threads": 2,
        }

    def verify(self, call, values, columns, starts, cols, transposed, twice, B, out):
        A = expanded(values, columns, starts, cols)
        M = A.T if transposed else A
        # A dense product would spread NaN through the zeros too.
        if np.isfinite(call.scale):
            call.agree(out, M.T @ (M @ B) if twice else M @ B)


class TakeRows(Native):
    name, writes = "take_rows", ("out",)

    def arguments(self, X, random):
        data, rows = np.frombuffer(X.tobytes(), np.uint8), random.permutation(len(X))[::2].copy()
        layers, size = (X.shape[1], X.itemsize) if len(X) % 2 else (1, X.shape[1] * X.itemsize)
        out = blank((layers, len(rows), size), np.uint8)
        return {"X": data.reshape(layers, len(X), size), "rows": rows, "out": out, "threads": 2}

    def verify(self, call, X, rows, out):
        assert (rows >= 0).all()
        np.testing.assert_array_equal(out, X[:, rows], strict=True)


class PlaceRows(Native):
    name, writes = "place_rows", ("out",)
    more_shapes = ((600, 40),)

    def arguments(self, X, random):
        columns, count = np.ascontiguousarray(X.T).view(f"u{X.itemsize}"), (len(X) + 1) // 2
        places = random.permutation(len(X)) - (len(X) - count)
        return {
            "columns": columns,
            "places": places,
            "out": blank((count, X.shape[1]), columns.dtype),
            "threads": 2,
        }

    def verify(self, call, columns, places, out):
        for place in np.unique(places[places >= 0]):
            assert (out[place] == columns.T[places == place]).any(axis=0).all()


class Shuffle(Native):
    name, updates = "shuffle", ("entries",)
    more_shapes = ((5000, 1),)

    def arguments(self, X, random):
        return {"entries": np.arange(len(X)), "seed": int(random.integers(2**32))}

    def verify(self, call, entries, seed):
        expected = call.before["entries"].copy()
        np.random.RandomState(int(seed)).shuffle(expected)
        np.testing.assert_array_equal(entries, expected)


class ShuffleFromState(Shuffle):
    name, updates = "shuffle_from_state", ("entries", "state")

    def arguments(self, X, random):
        state = np.append(random.integers(2**32, size=624), random.integers(625)).astype(np.uint32)
        return {"entries": np.arange(len(X)), "state": state}

    def verify(self, call, entries, state):
        expected, before, source = (
            call.before["entries"].copy(),
            call.before["state"],
            np.random.RandomState(),
        )
        source.set_state(("MT19937", before[:-1], min(int(before[-1]), 624)))
        source.shuffle(expected)
        np.testing.assert_array_equal(entries, expected)
        np.testing.assert_array_equal(state, np.append(*source.get_state()[1:3]))


class AllFinite(Native):
    name = "all_finite"

    def arguments(self, X, random):
        return {"values": X.ravel(), "threads": 2}

    def refuses(self, result):
        return False

    def verify(self, call, values):
        assert call.result == np.isfinite(values).all()


class RocCorners(Native):
    """Its caller sorts the scores."""

    name, writes = "roc_corners", ("counts",)

    def arguments(self, X, random):
        scores = X[:, -1:].ravel()
        negatives, positives = np.sort(scores[::2]), np.sort(scores[1::2])
        return {"negatives": negatives, "positives": positives, "counts": blank((2, len(X) + 1))}

    def verify(self, call, negatives, positives, counts):
        false, true = counts[:, : call.result]
        assert (false[0], true[0], false[-1], true[-1]) == (0, 0, len(negatives), len(positives))
        if all((scores[1:] >= scores[:-1]).all() for scores in (negatives, positives)):
            wins = (positives[:, None] > negatives).sum() + (positives[:, None] == negatives).sum() / 2
            assert np.diff(false) @ (true[1:] + true[:-1]) / 2 == wins


CONTRACTS = [
    ColumnExtremes(),
    ColumnSums(),
    CrossProducts(),
    Project(),
    Rescale(),
    SparseProduct(),
    TakeRows(),
    PlaceRows(),
    Shuffle(),
    ShuffleFromState(),
    AllFinite(),
    RocCorners(),
]
