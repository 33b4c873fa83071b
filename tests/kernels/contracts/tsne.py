import numpy as np
from scipy.special import entr

from sklearnex_uxl.backends.native.library import kernels
from tests.contract import blank
from tests.kernels.contracts.native import Native, compressed, expanded


class NeighbourShares(Native):
    name, writes = "neighbour_shares", ("out",)

    def arguments(self, X, random):
        squares = np.abs(X).astype(np.float32)
        return {"squares": squares, "perplexity": 2.0, "out": blank(X.shape), "threads": 2}

    def verify(self, call, squares, perplexity, out):
        assert perplexity > 0
        if not call.is_tame or (squares < 0).any() or squares.shape[1] < 3:
            return
        # The perplexity is out of reach where the nearest neighbours tie, or nearly.
        ordered, shares = np.sort(squares), out.astype(float)
        clear = (ordered[:, 2] - ordered[:, 0] > 0.02) & (perplexity == 2)
        assert (shares >= 0).all()
        call.agree(shares[clear].sum(axis=1), np.ones(clear.sum()))
        call.agree(entr(shares[clear]).sum(axis=1), np.full(clear.sum(), np.log(2)))


class Descent(Native):
    writes, unspoiled, is_single = ("out", "progress"), ("steps",), True

    def __init__(self, dimensions):
        self.name, self._dimensions = f"TsneDescent{dimensions}", dimensions

    def arguments(self, X, random):
        rows = len(X)
        values, columns, starts = compressed(random.random((rows, rows)) ** 8, random)
        return {
            "values": values / max(rows, 1) ** 2,
            "columns": columns,
            "starts": starts,
            "start": X.take(np.arange(self._dimensions if X.shape[1] else 0), axis=1, mode="wrap").astype(
                float
            ),
            "angle": float(random.choice([0, 0, 0.5])),
            "learning_rate": 5.0,
            "momentum": 0.5,
            "least_gain": 0.01,
            "single": random.random() < 0.5,
            "steps": 1,
            "out": blank((rows, self._dimensions)),
            "progress": blank(2),
            "threads": 2,
        }

    def run(self, arguments):
        values = list(arguments.values())
        return getattr(kernels(), self.name)(*values[:9]).advance(*values[9:])

    def verify(self, call, values, columns, starts, start, angle, learning_rate, least_gain, out):
        """With an angle of zero, a step follows the exact gradient."""
        assert np.isfinite(out).all()
        start = np.asarray(start, float)
        affinities = expanded(*map(np.asarray, (values, columns, starts)), len(start)).astype(float)
        if angle or not call.is_tame:
            return
        gaps, freedom = start[:, None] - start, max(self._dimensions - 1, 1)
        weights = (1 + np.square(gaps).sum(axis=2) / freedom) ** (-(freedom + 1) / 2)
        apart = weights * (np.abs(gaps).max(axis=2) > 1e-6)
        forces = (affinities - apart / max(apart.sum(), 1e-16)) * weights
        gradient = (2 + 2 / freedom) * np.einsum("ij,ijk->ik", forces, gaps)
        call.agree(out, start - learning_rate * max(0.8, least_gain) * gradient)


CONTRACTS = [NeighbourShares(), *map(Descent, (1, 2, 3))]
