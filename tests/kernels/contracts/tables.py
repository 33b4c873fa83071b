import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native


def _assert_numbered(values, codes, firsts, count):
    numbers = {}
    assert codes.tolist() == [numbers.setdefault(value, len(numbers)) for value in values]
    assert count == len(numbers)
    assert firsts[:count].tolist() == [codes.tolist().index(code) for code in range(count)]


class FactorizeBytes(Native):
    name, writes = "factorize_bytes", ("codes", "firsts")
    more_shapes = ((900, 4), (900, 8), (900, 5))

    def arguments(self, X, random):
        values = (X > 0).astype(np.uint8)
        return {"values": values, "codes": blank(len(X), np.int32), "firsts": blank(len(X), np.int64)}

    def verify(self, call, values, codes, firsts):
        _assert_numbered([row.tobytes() for row in np.asarray(values)], codes, firsts, call.result)


class FactorizeObjects(Native):
    """The harness can neither fence nor spoil an array of objects, so a run makes one of the numbers."""

    name, writes, unspoiled = "factorize_objects", ("codes", "firsts"), ("values",)
    more_shapes = ((900, 1),)

    def arguments(self, X, random):
        values = np.resize(X.round(2), len(X))
        return {"values": values, "codes": blank(len(X), np.int32), "firsts": blank(len(X), np.int64)}

    def run(self, arguments):
        return super().run({**arguments, "values": arguments["values"].astype(object)[::-1].copy()[::-1]})

    def verify(self, call, values, codes, firsts):
        _assert_numbered([None if value != value else value for value in values], codes, firsts, call.result)


class Monomials(Native):
    name, writes = "monomials", ("out",)

    def arguments(self, X, random):
        runs = np.array(
            [[column, 1 + column, 1 + X.shape[1]] for column in range(X.shape[1])][:5], np.int64
        ).reshape(-1, 3)
        out = blank((len(X), 1 + X.shape[1] + (runs[:, 2] - runs[:, 1]).sum()), X.dtype)
        return {"X": X, "runs": runs, "bias": True, "out": out, "threads": 2}

    def verify(self, call, X, runs, bias, out):
        expected = np.hstack([np.ones((len(X), int(bias))), X])
        for column, start, end in runs:
            expected = np.hstack([expected, expected[:, start:end] * X[:, [column]]])
        call.agree(out, expected)


class CountWithin(Native):
    """Its caller sorts the values."""

    name, writes = "count_within", ("counts",)

    def arguments(self, X, random):
        values = np.sort(np.resize(X, len(X)).astype(float))
        return {
            "values": values,
            "radii": random.random(len(X)),
            "counts": blank(len(X), np.int64),
            "threads": 2,
        }

    def verify(self, call, values, radii, counts):
        assert ((counts > 0) & (counts <= len(values))).all()
        if call.is_tame and (np.diff(values) >= 0).all() and (radii >= 0).all():
            gaps = np.abs(values[:, None].astype(float) - values.astype(float))
            assert (counts == (gaps <= radii[:, None]).sum(axis=1)).all()


class ImputeNearest(Native):
    name, updates = "impute_nearest", ("X",)

    def arguments(self, X, random):
        rows, donors = (
            np.where(random.random(own.shape) < 0.2, np.nan, own).astype(float) for own in (X[:9] + 0.1, X)
        )
        rules = {"k": 2, "by_distance": False, "rounding": 1e-14, "weight_margin": 1e7}
        return {"X": rows, "donors": donors, **rules, "threads": 2}

    def verify(self, call, X, donors, k, by_distance):
        before = call.before["X"]
        np.testing.assert_array_equal(X[~np.isnan(before)], before[~np.isnan(before)])
        if by_distance or not max(np.nanmax(np.abs(own), initial=0) for own in (before, donors)) < 1e6:
            return
        for row, column in np.argwhere(np.isnan(before) & ~np.isnan(X)):
            own = donors[~np.isnan(donors[:, column])]
            gaps = np.square(own - before[row])
            squares = np.nansum(gaps, axis=1) / (~np.isnan(gaps)).sum(axis=1)
            assert abs(X[row, column] - own[squares.argsort()[:k], column].mean()) < 1e-9


CONTRACTS = [FactorizeBytes(), FactorizeObjects(), Monomials(), CountWithin(), ImputeNearest()]
