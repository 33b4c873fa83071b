"""Callers look for NaN first, with `all_finite`, so on wild values only the indices are held to account."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from sklearnex_uxl._backends.native.library import kernels
from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, some_weights, weights_or_ones


def _distances(queries, X, p):
    assert p >= 1 and queries.shape[1] == X.shape[1]
    gaps = np.abs(queries.astype(float)[:, None] - X.astype(float))
    return gaps.max(axis=2, initial=0) if p == np.inf else (gaps**p).sum(axis=2) ** (1 / p)


def _node_ranges(rows, nodes):
    ranges = [(0, rows)]
    for parent in range(nodes // 2):
        begin, end = ranges[parent]
        ranges += [(begin, (begin + end) // 2), ((begin + end) // 2, end)]
    return ranges


def _is_sound(X, order, bounds):
    """A search reads too little of a tree to notice a wrong box, or a row that is listed twice."""
    if not np.array_equal(np.sort(order), np.arange(len(X))):
        return False
    parts = (X[order[begin:end]] for begin, end in _node_ranges(len(X), bounds.shape[1]))
    return all(((low <= part) & (part <= high)).all() for part, low, high in zip(parts, *bounds, strict=True))


def _nodes(rows):
    return 2 ** max(rows // 3, 1).bit_length() - 1


class Search(Native):
    """The same search by brute force, or in a tree."""

    def __init__(self, method):
        self.name, self._in_tree = f"{method}_{self.name}", method == "tree"

    def space(self, X, random, queries=False):
        p = float(random.choice([1, 2, 2, 2, 3, 2.5, np.inf]))
        asked = {"queries": X[: random.choice([1, 9])] + X.dtype.type(0.1)} if queries else {}
        if not self._in_tree:
            return {"X": X, **asked, "origin": random.normal(size=X.shape[1]), "p": p}
        X, order, bounds = X.astype(float), np.arange(len(X)), np.zeros((2, _nodes(len(X)), X.shape[1]))
        if X.size:
            kernels().kd_tree(np.nan_to_num(X), order, bounds, 1)
        asked = {name: value.astype(float) for name, value in asked.items()}
        return {"X": X, "order": order, "bounds": bounds, "p": p, **asked}

    def radius(self, space):
        """One that holds about a third of the pairs."""
        some = _distances(space["X"][:5], space["X"], space["p"])
        return float(np.quantile(some[some < np.inf], 0.3)) * 1.001 if (some < np.inf).any() else 1.0

    def distances(self, call):
        """From each query to each row, or `None` if nothing more than safety is owed."""
        X, p = call.before["X"], call.before["p"]
        queries = call.before.get("queries", X)
        if not is_tame(X, queries, 0.0 if p == np.inf else p):
            return None
        if self._in_tree and not _is_sound(X, call.before["order"], call.before["bounds"]):
            return None
        return _distances(queries, X, p)

    def inside(self, call):
        """The pairs that are certainly within the radius, and those that may be."""
        radius = call.before["radius"]
        assert radius >= 0
        if (distances := self.distances(call)) is None:
            return None
        # The powers of a tiny distance underflow.
        return distances <= radius * (1 - 1e-9), distances <= radius * (1 + 1e-9) + 1e-90


class Nearest(Search):
    name, writes = "nearest", ("distances", "rows")

    def arguments(self, X, random):
        space = self.space(X, random, queries=True)
        parts = () if self._in_tree else (1 + (len(X) > 20),)
        shape = (*parts, len(space["queries"]), min(len(X), 4))
        return {**space, "distances": blank(shape), "rows": blank(shape, np.int64), "threads": 2}

    def verify(self, call, X, distances, rows):
        assert ((rows >= 0) & (rows < len(X))).all()
        if (exact := self.distances(call)) is not None:
            distances, rows = (
                found if self._in_tree else np.hstack(list(found)) for found in (distances, rows)
            )
            k = call.before["rows"].shape[-1]
            call.agree(distances, np.take_along_axis(exact, rows, axis=1))
            call.agree(np.sort(distances)[:, :k], np.sort(exact)[:, :k])


class Within(Search):
    name = "within"

    def arguments(self, X, random):
        space = self.space(X, random, queries=True)
        options = {name: random.random() < 0.5 for name in ("others", "distances", "sorted")}
        return {**space, "radius": self.radius(space), **options, "threads": 2}

    def verify(self, call, X, queries, others, distances):
        lists = [own for starts, rows, _ in call.result for own in np.split(rows, starts[1:-1])]
        assert len(lists) == len(queries) and all(((own >= 0) & (own < len(X))).all() for own in lists)
        if (limits := self.inside(call)) is None or not lists:
            return
        certain, possible = (pairs & ~(others * np.eye(*pairs.shape, dtype=bool)) for pairs in limits)
        found = np.array([np.bincount(own, minlength=len(X)) for own in lists])
        assert ((certain <= found) & (found <= possible)).all()
        if distances:
            expected = [row[own] for row, own in zip(self.distances(call), lists, strict=True)]
            call.agree(np.concatenate([piece[2] for piece in call.result]), np.concatenate(expected))


class WeightWithin(Search):
    name, writes = "weight_within", ("totals",)

    def arguments(self, X, random):
        space, weights = self.space(X, random), some_weights(len(X), random)
        rest = {"radius": self.radius(space), "enough": 4.0, "totals": blank(len(X)), "threads": 2}
        return {**space, "weights": weights, **rest}

    def verify(self, call, X, weights, enough, totals):
        weights, limits = weights_or_ones(weights, len(X)), self.inside(call)
        if is_tame(weights, enough) and (weights >= 0).all():
            assert np.isfinite(totals).all()
            if limits is not None:
                low, high = (pairs @ weights for pairs in limits)
                assert ((np.minimum(low, enough) - 1e-9 <= totals) & (totals <= high + 1e-9)).all()


class Clusters(Search):
    name, writes = "clusters", ("labels",)

    def arguments(self, X, random):
        space = self.space(X, random)
        rest = {"radius": self.radius(space) / 2, "labels": blank(len(X), np.int64), "threads": 2}
        return {**space, "core": random.random(len(X)) < 0.6, **rest}

    def verify(self, call, core, labels):
        assert (labels[core] >= 0).all() and ((labels >= -1) & (labels < core.sum())).all()
        if (limits := self.inside(call)) is not None and np.array_equal(*limits) and core.any():
            clusters = connected_components(limits[0][core][:, core])[1]
            first = np.where(limits[0][:, core], clusters, len(core)).min(axis=1)
            np.testing.assert_array_equal(labels, np.where(first < len(core), first, -1))


class SpanningTree(Search):
    writes = ("sources", "joined", "costs")

    def __init__(self):
        self.name, self._in_tree = "spanning_tree", True

    def arguments(self, X, random):
        sources, joined = blank((2, len(X)), np.int64)
        edges = {"sources": sources, "joined": joined, "costs": blank(len(X))}
        return {**self.space(X, random), "core": random.random(len(X)), "alpha": 1.5, **edges, "threads": 2}

    def verify(self, call, core, alpha, sources, joined, costs):
        np.testing.assert_array_equal(np.sort(joined), np.arange(len(core)))
        assert np.isin(sources, joined).all()
        if (distances := self.distances(call)) is not None and is_tame(core, alpha, 1 / alpha):
            reach = np.maximum(distances / alpha, np.maximum.outer(core, core).astype(float))
            call.agree(costs[1:], reach[sources, joined][1:])
            # Each edge is the cheapest that leaves the rows joined before it.
            nearest_joined = np.minimum.accumulate(reach[joined][:, joined])
            call.agree(costs[1:], [nearest_joined[turn - 1, turn:].min() for turn in range(1, len(core))])


class KdTree(Native):
    name, writes = "kd_tree", ("order", "bounds")

    def arguments(self, X, random):
        order, bounds = blank(len(X), np.int64), blank((2, _nodes(len(X)), X.shape[1]))
        return {"X": X.astype(float), "order": order, "bounds": bounds, "threads": 2}

    def verify(self, call, X, order, bounds):
        np.testing.assert_array_equal(np.sort(order), np.arange(len(X)))
        assert np.isnan(X).any() or _is_sound(X, order, bounds)


CONTRACTS = [
    *(search(method) for search in (Nearest, Within, WeightWithin, Clusters) for method in ("brute", "tree")),
    SpanningTree(),
    KdTree(),
]
