import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native, some_weights, squared_distances, weights_or_ones


def _centres(X, random):
    columns = X.shape[1]
    return random.normal(size=columns).astype(X.dtype), random.normal(
        size=(random.choice([2, 7, 50]), columns)
    )


class NearestCentres(Native):
    name, writes = "nearest_centres", ("labels",)

    def arguments(self, X, random):
        origin, centres = _centres(X, random)
        return {"X": X, "origin": origin, "centres": centres, "labels": blank(len(X), np.int32), "threads": 2}

    def verify(self, call, X, origin, centres, labels):
        call.picks_least(labels, squared_distances(X - origin, centres))


class OwnSquares(Native):
    name, writes = "own_squares", ("out",)

    def arguments(self, X, random):
        origin, centres = _centres(X, random)
        labels = random.integers(len(centres), size=len(X), dtype=np.int32)
        return {
            "X": X,
            "origin": origin,
            "centres": centres,
            "labels": labels,
            "out": blank(len(X)),
            "threads": 2,
        }

    def verify(self, call, X, origin, centres, labels, out):
        assert (labels >= 0).all()
        call.agree(out, np.square(X - origin - centres[labels]).sum(axis=1))


class Distances(Native):
    name, writes = "distances", ("out",)

    def arguments(self, X, random):
        origin, points = _centres(X, random)
        out = blank((len(X), len(points)), X.dtype)
        return {"X": X, "points": points, "origin": origin.astype(float), "out": out, "threads": 2}

    def verify(self, call, X, points, origin, out):
        call.agree(out, np.sqrt(squared_distances(X - origin, points)))


class LloydStep(Native):
    name, writes, updates = "lloyd_step", ("margins", "sums"), ("labels",)

    def arguments(self, X, random):
        origin, centres = _centres(X, random)
        return {
            "X": X,
            "weights": some_weights(len(X), random),
            "origin": origin,
            "before": centres + 1,
            "after": centres,
            "labels": np.full(len(X), -1, np.int32),
            "margins": np.zeros(len(X), X.dtype),
            "sums": np.zeros((len(centres), X.shape[1] + 2)),
            "threads": 2,
        }

    def refuses(self, result):
        return result < 0

    def verify(self, call, X, weights, origin, after, labels, sums):
        call.picks_least(labels, squared_distances(X - origin, after))
        earlier, weights = call.before["labels"], weights_or_ones(weights, len(X))
        assert call.result == (labels != earlier).sum()
        # Any label that names no centre is that of a first step.
        if ((earlier < 0) | (earlier >= len(after))).all():
            expected = np.zeros_like(sums)
            np.add.at(expected, labels, np.c_[(X - origin) * weights[:, None], weights, weights != 0])
            call.agree(sums, expected)


class SeedCentres(Native):
    """It leaves NaN to the Lloyd step that follows."""

    name, updates = "seed_centres", ("chosen",)

    def arguments(self, X, random):
        weights, chosen = some_weights(len(X), random), np.full(4, len(X) // 2)
        return {"X": X, "weights": weights, "draws": random.random((3, 2)), "chosen": chosen, "threads": 2}

    def verify(self, call, X, weights, draws, chosen):
        assert chosen[0] == call.before["chosen"][0] and ((chosen >= 0) & (chosen < len(X))).all()
        weights = weights_or_ones(weights, len(X))
        if not call.is_tame or weights.min() < 0:
            return
        for count, uniforms in enumerate(draws, 1):
            reached = np.r_[0, np.cumsum(weights * squared_distances(X, X[chosen[:count]]).min(axis=1))]
            targets, slack = uniforms.clip(0) * reached[-1], call.tolerance * max(reached[-1], 1)
            low, high = reached[chosen[count] : chosen[count] + 2]
            assert ((low - slack <= targets) & (targets <= high + slack)).any()


CONTRACTS = [NearestCentres(), OwnSquares(), Distances(), LloydStep(), SeedCentres()]
