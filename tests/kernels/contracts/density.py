"""The searches behind OPTICS, kernel densities, wide spanning trees and distances on the sphere."""

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from sklearnex_uxl.backends.native.density import WINDOWS
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, some_weights, weights_or_ones
from tests.kernels.contracts.neighbours import Search, SpanningTree

_SHAPES = {
    "gaussian": lambda u: np.exp(-u * u / 2),
    "exponential": lambda u: np.exp(-u),
    "tophat": lambda u: 1.0 * (u < 1),
    "epanechnikov": lambda u: np.maximum(1 - u * u, 0),
    "linear": lambda u: np.maximum(1 - u, 0),
    "cosine": lambda u: np.cos(np.pi / 2 * u) * (u < 1),
}


class ListedArcs(Native):
    name, writes = "listed_arcs", ("out",)

    def arguments(self, X, random):
        X, sizes = np.resize(X, (len(X), 2)).astype(float), random.integers(4, size=len(X))
        lists = {
            "starts": np.append(0, sizes.cumsum()),
            "rows": random.integers(len(X) or 1, size=sizes.sum()),
        }
        return {"X": X, "queries": X / 2, **lists, "reduced": False, "out": blank(sizes.sum()), "threads": 2}

    def verify(self, call, starts, rows, reduced, out):
        out = 2 * np.arcsin(np.sqrt(out)) if reduced else out
        if call.is_tame and len(rows):
            arcs, used = (
                haversine_distances(call.before["queries"], call.before["X"]),
                slice(*starts[[0, -1]]),
            )
            call.agree(out[used], arcs[np.repeat(np.arange(len(arcs)), np.diff(starts)), rows[used]])


class ListedSpanningTree(SpanningTree):
    def __init__(self):
        self.name = "listed_spanning_tree"

    def arguments(self, X, random):
        X, (sources, joined) = X.astype(float), blank((2, len(X)), np.int64)
        near = np.argsort(cdist(X, X), axis=1)[:, :4].copy()
        lists = {"near": near, "distances": np.take_along_axis(cdist(X, X), near, 1)}
        costs = {"core": random.random(len(X)), "alpha": 1.5}
        edges = {"sources": sources, "joined": joined, "costs": blank(len(X))}
        return {
            "X": X,
            "origin": np.zeros(X.shape[1]),
            "scale": 0.125,
            **lists,
            **costs,
            **edges,
            "threads": 2,
        }

    def distances(self, call):
        X, near, listed = (call.before[name] for name in ("X", "near", "distances"))
        distances = cdist(X, X)
        nearest = np.take_along_axis(distances, near, 1), np.sort(distances)[:, : near.shape[1]]
        is_sound = all(np.array_equal(listed, each) for each in nearest) and is_tame(1 / call.before["scale"])
        return distances if call.is_tame and is_sound and call.before["core"].min() >= 0 else None


class OpticsOrder(Native):
    name, writes = "optics_order", ("order", "reach", "predecessors")

    def arguments(self, X, random):
        order, predecessors = blank((2, len(X)), np.int64)
        rule = {"p": float(random.choice([1, 2, np.inf])), "radius": 3.3, "margin": 0.0}
        found = {"order": order, "reach": blank(len(X)), "predecessors": predecessors}
        return {"X": X.astype(float), "core": random.random(len(X)), **rule, **found, "threads": 2}

    def refuses(self, result):
        return False

    def verify(self, call, core, p, radius, order, reach, predecessors):
        if not call.result:
            assert call.before["margin"] > 0
            return
        np.testing.assert_array_equal(np.sort(order), np.arange(len(core)))
        assert ((predecessors >= -1) & (predecessors < len(core))).all()
        if is_tame(X := call.before["X"], core) and len(X) and core.min() >= 0:
            distances = cdist(X, X, "minkowski", p=p)
            offers = np.where(distances <= radius, np.maximum(distances, core[:, None]), np.inf)
            best = np.minimum.accumulate(offers[order][:, order])
            call.agree(reach[order][1:], best.diagonal(1))
            call.agree(reach[order][1:], [best[turn - 1, turn:].min() for turn in range(1, len(X))])


class LogKernelSums(Search):
    writes = ("out",)

    def __init__(self):
        self.name, self._in_tree = "log_kernel_sums", True

    def arguments(self, X, random):
        space = self.space(X, random, queries=True)
        given = {"weights": some_weights(len(X), random), "queries": space.pop("queries")}
        window = {"shape": int(random.integers(len(WINDOWS))), "on_sphere": False, "bandwidth": 2.3}
        rest = {"absolute": 0.0, "relative": 0.0, "out": blank(len(given["queries"])), "threads": 2}
        return space | given | window | rest

    def verify(self, call, X, weights, shape, on_sphere, bandwidth, absolute, relative, out):
        distances, weights = self.distances(call), weights_or_ones(weights, len(X))
        if distances is None or on_sphere or absolute or relative or not is_tame(weights, 1 / bandwidth):
            return
        if is_tame(bandwidth) and (weights >= 0).all():
            call.agree(np.exp(out), _SHAPES[WINDOWS[shape]](distances / bandwidth) @ weights)


CONTRACTS = [ListedArcs(), ListedSpanningTree(), OpticsOrder(), LogKernelSums()]
