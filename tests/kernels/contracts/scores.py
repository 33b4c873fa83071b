import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.backends.native.pairwise import BASES
from tests.contract import blank
from tests.kernels.contracts.native import Native

_METRICS = {"manhattan": "cityblock", "chebyshev": "chebyshev"}


class ClusterDistances(Native):
    name, writes, more_shapes = "cluster_distances", ("own", "nearest"), ((300, 3),)

    def arguments(self, X, random):
        starts = np.unique([0, *random.integers(len(X) + 1, size=random.choice([2, 40])), len(X)])
        rest = {"own": blank(len(X)), "nearest": blank(len(X)), "threads": 2}
        return {"X": X.astype(float), "starts": starts, "base": int(random.integers(2, len(BASES))), **rest}

    def verify(self, call, starts, base, own, nearest):
        X, labels = call.before["X"], np.repeat(np.arange(len(starts) - 1), np.diff(starts))
        if call.is_tame:
            totals = np.add.reduceat(cdist(X, X, _METRICS.get(BASES[base], "euclidean")), starts[:-1], axis=1)
            is_own = labels[:, None] == np.arange(len(starts) - 1)
            call.agree(own, totals[is_own], 1e-6)
            call.agree(nearest, np.where(is_own, np.inf, totals / np.diff(starts)).min(axis=1), 1e-6)


class CountRanks(Native):
    name, writes = "count_ranks", ("below", "equal")

    def arguments(self, X, random):
        places = random.integers(max(X.shape[1], 1), size=(len(X), 3))
        counts = {name: blank(places.shape, np.int64) for name in self.writes}
        return {"values": X, "places": places, "margin": 0.0, **counts, "threads": 2}

    def verify(self, call, values, places, margin, below, equal):
        if call.is_tame and margin == 0:
            bars = np.take_along_axis(values, places, 1)[:, :, None]
            np.testing.assert_array_equal(below, (values[:, None] < bars).sum(axis=2))
            np.testing.assert_array_equal(equal, (values[:, None] == bars).sum(axis=2))


CONTRACTS = [ClusterDistances(), CountRanks()]
