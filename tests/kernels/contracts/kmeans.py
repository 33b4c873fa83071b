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
    name, writes = "squared_distance_to_centre", ("out",)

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


class SeedUnlessTied(SeedCentres):
    name = "seed_unless_tied"

    def arguments(self, X, random):
        *given, chosen, threads = super().arguments(X, random).items()
        return dict([*given, ("noise", 0.0), ("rate", 1e-12), chosen, threads])

    def refuses(self, result):
        return False

    def verify(self, call, X, weights, draws, chosen):
        if call.result:
            super().verify(call, X, weights, draws, chosen)


def _verify_screening(call, squares, labels, doubtful):
    call.picks_least(labels, squares)
    assert set(doubtful.tolist()) <= {0, 1}
    ties = (squares == squares.min(axis=1, keepdims=True, initial=np.inf)).sum(axis=1) > 1
    assert not call.is_tame or doubtful[ties].all()


class ScreenRows(Native):
    name, writes = "screen_rows", ("labels", "doubtful")

    def arguments(self, X, random):
        centres = _centres(X, random)[1].astype(X.dtype)
        centres[-1] = centres[0]
        outputs = {"labels": blank(len(X), np.int32), "doubtful": blank(len(X), np.uint8)}
        return {"X": X, "centres": centres, "rate": 1e-5, **outputs, "threads": 2}

    def verify(self, call, X, centres, labels, doubtful):
        _verify_screening(call, squared_distances(X, centres), labels, doubtful)


class ScreenStep(Native):
    name, writes, updates = "screen_step", ("margins", "doubtful"), ("labels",)

    def arguments(self, X, random):
        origin, centres = (part.astype(X.dtype) for part in _centres(X, random))
        centres[-1] = centres[0]
        return {
            "X": X,
            "origin": origin,
            "before": centres + 1,
            "after": centres,
            "rate": 1e-5,
            "labels": np.full(len(X), -1, np.int32),
            "margins": np.zeros(len(X), X.dtype),
            "doubtful": blank(len(X), np.uint8),
            "threads": 2,
        }

    def verify(self, call, X, origin, after, labels, doubtful):
        _verify_screening(call, squared_distances(X - origin, after), labels, doubtful)


class OrderedSums(Native):
    name, writes, updates = "ordered_sums", ("sums",), ("summed",)

    def arguments(self, X, random):
        return {
            "X": X,
            "weights": some_weights(len(X), random, X.dtype),
            "origin": _centres(X, random)[0],
            "labels": random.integers(5, size=len(X), dtype=np.int32),
            "edges": np.array([0, len(X) // 3, len(X)]),
            "summed": np.full(len(X), -1, np.int32),
            "sums": np.zeros((2, 5, X.shape[1] + 1), X.dtype),
            "threads": 2,
        }

    def verify(self, call, X, weights, origin, labels, summed, sums):
        earlier, weights = call.before["summed"], weights_or_ones(weights, len(X))
        assert (summed == labels).all() and call.result == (labels != earlier).sum()
        if (earlier < 0).all():
            expected = np.zeros_like(sums[0])
            np.add.at(expected, labels, np.c_[(X - origin) * weights[:, None], weights])
            call.agree(sums.sum(axis=0), expected)


class PlainSteps(Native):
    name, unspoiled = "plain_steps", ("most_steps",)
    writes, updates = ("previous", "margins", "sums"), ("screened", "centres", "labels", "summed")

    def arguments(self, X, random):
        origin, centres = (part.astype(X.dtype) for part in _centres(X, random))
        return {
            "X": X,
            "weights": some_weights(len(X), random, X.dtype),
            "origin": origin,
            "edges": np.array([0, len(X) // 3, len(X)]),
            "rate": 1e-5,
            "least_shift": 1e-9,
            "most_steps": 3,
            "screened": centres + 1,
            "previous": centres.copy(),
            "centres": centres,
            "labels": np.full(len(X), -1, np.int32),
            "margins": np.zeros(len(X), X.dtype),
            "summed": np.full(len(X), -1, np.int32),
            "sums": np.zeros((2, len(centres), X.shape[1] + 1), X.dtype),
            "threads": 2,
        }

    def verify(self, call, X, weights, origin, previous, centres):
        steps, moved = call.result
        assert 0 <= steps <= 3 and 0 <= moved <= len(X)
        if steps and call.is_tame and (call.before["summed"] < 0).all() and call.before["rate"] == 1e-5:
            nearest = squared_distances(X - origin, previous).argmin(axis=1)
            members = (nearest == np.arange(len(centres))[:, None]) * weights_or_ones(weights, len(X))
            call.agree(centres, members @ (X - origin) / members.sum(axis=1, keepdims=True))


class CandidateSquares(Native):
    """The fit has looked for NaN before it seeds."""

    name, writes, is_single = "candidate_squares", ("out",), True

    def arguments(self, X, random):
        X = X.astype(np.float32)
        origin, points = _centres(X, random)
        closest, out = random.uniform(0, 3 * X.shape[1], len(X)), blank((len(points), len(X)), np.float32)
        return {
            "X": X,
            "origin": origin,
            "points": points,
            "closest": closest.astype("f4"),
            "out": out,
            "threads": 2,
        }

    def verify(self, call, X, origin, points, closest, out):
        if call.is_tame:
            call.agree(out, np.minimum(squared_distances(points, X - origin), closest))


class SquaresFromProducts(Native):
    name, updates = "squares_from_products", ("products",)

    def arguments(self, X, random):
        products = X.astype(np.float64)
        own, norms, closest = (random.uniform(0, 3, size) for size in (len(X), X.shape[1], X.shape[1]))
        return {"own": own, "norms": norms, "closest": closest, "products": products, "threads": 2}

    def verify(self, call, own, norms, closest, products):
        if call.is_tame:
            squares = own[:, None] - 2 * call.before["products"] + norms
            call.agree(products, np.minimum(np.maximum(squares, 0), closest))


CONTRACTS = [
    NearestCentres(),
    OwnSquares(),
    Distances(),
    LloydStep(),
    SeedCentres(),
    SeedUnlessTied(),
    ScreenRows(),
    ScreenStep(),
    OrderedSums(),
    PlainSteps(),
    CandidateSquares(),
    SquaresFromProducts(),
]
