"""Merges are replayed on SciPy's distances. Ties leave the tree open, so each height is checked alone."""

import numpy as np
from scipy.spatial.distance import cdist

from sklearnex_uxl.backends.native.hierarchy import METHODS, METRICS
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native


def _height(method, distances, left, right):
    across = distances[np.ix_(left, right)]
    if method != "ward":
        return {"single": np.min, "complete": np.max, "average": np.mean}[method](across)
    spreads = sum(np.square(distances[np.ix_(side, side)]).mean() / 2 for side in (left, right))
    return np.sqrt(abs(2 * across.size / (len(left) + len(right)) * (np.square(across).mean() - spreads)))


def _verify_merges(call, method, distances, merges):
    members = [[row] for row in range(len(merges) + 1)]
    is_known = call.is_tame and is_tame(distances) and (distances >= 0).all()
    for a, b, height in merges[np.argsort(merges[:, 2], kind="stable")] if method == "single" else merges:
        left, right = members[int(a)], members[int(b)]
        assert left is not right and min(a, b) >= 0
        if is_known and method == "single":
            assert np.abs(distances - height).min() < 1e-8 * max(call.scale, 1) ** 2
        elif is_known:
            call.agree(height, _height(method, distances, left, right), 1e-6)
        left += right
        for row in right:
            members[row] = left


class LinkPoints(Native):
    name, writes, errors = "link_points", ("merges",), (*Native.errors, OverflowError)

    def arguments(self, X, random):
        choices = {"metric": int(random.integers(len(METRICS))), "method": int(random.integers(len(METHODS)))}
        rest = {"in_matrix": bool(random.integers(2)), "merges": blank((max(len(X) - 1, 0), 3)), "threads": 2}
        return {"X": X.astype(float), **choices, **rest}

    def verify(self, call, metric, method, merges):
        X, name = call.before["X"], METRICS[metric].split()[-1]
        distances = cdist(X, X, name) * (1 - np.eye(len(X)))
        _verify_merges(call, METHODS[method], distances, merges)


class LinkMatrix(LinkPoints):
    name = "link_matrix"

    def arguments(self, X, random):
        rest = {key: super(LinkMatrix, self).arguments(X, random)[key] for key in ("method", "merges")}
        return {"distances": cdist(X, X), **rest, "threads": 2}

    def verify(self, call, distances, method, merges):
        upper = np.triu(distances, 1)
        _verify_merges(call, METHODS[method], upper + upper.T, merges)


class LinkCentroids(LinkPoints):
    name = "link_centroids"

    def arguments(self, X, random):
        X = X.astype(float)
        near = np.argsort(cdist(X, X), axis=1)[:, :3].copy()
        frame = {"origin": np.zeros(X.shape[1]), "scale": 0.125, "twins": np.arange(len(X))}
        lists = {"near": near, "reach": np.take_along_axis(cdist(X, X), near, 1).max(axis=1, initial=0)}
        rest = {"cut": 1.0, "budget": 1e12, "merges": blank((max(len(X) - 1, 0), 3)), "threads": 2}
        return {"X": X, **frame, **lists, **rest}

    def verify(self, call, scale, twins, merges):
        X = call.before["X"]
        if call.result and scale > 1e-6 and np.array_equal(X[twins], X):
            _verify_merges(call, "ward", cdist(X, X), merges)

    def refuses(self, result):
        """False means that the caller must take the other way, which it may say of any input."""
        return False


class MergeEdges(Native):
    name, writes = "merge_edges", ("merges",)

    def arguments(self, X, random):
        targets = random.permutation(np.arange(1, len(X)))
        return {
            "sources": random.integers(targets),
            "targets": targets,
            "merges": blank((len(targets), 3), np.int64),
        }

    def verify(self, call, sources, targets, merges):
        clusters = np.arange(len(merges) + 1)
        for made, (source, target, merge) in enumerate(
            zip(sources, targets, merges, strict=True), len(clusters)
        ):
            members = np.isin(clusters, ends := clusters[[source, target]])
            assert merge.tolist() == [*ends, members.sum()]
            clusters[members] = made


CONTRACTS = [LinkPoints(), LinkMatrix(), LinkCentroids(), MergeEdges()]
