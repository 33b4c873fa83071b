"""Callers look for NaN first, with `all_finite`, so on wild values only the indices are held to account."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.cosine import unit_rows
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


def _furthest(X, order, centres, p):
    """From each node's centre to its rows."""
    ranges = zip(centres, _node_ranges(len(X), len(centres)), strict=True)
    return np.array(
        [_distances(at[None], X[order[begin:end]], p).max(initial=0) for at, (begin, end) in ranges]
    )


def _are_sound_balls(X, order, centres, radii, p):
    is_whole = np.array_equal(np.sort(order), np.arange(len(X)))
    return is_whole and is_tame(centres) and (_furthest(X, order, centres[0], p) <= radii).all()


def _nodes(rows):
    return 2 ** max(rows // 3, 1).bit_length() - 1


class Search(Native):
    """The same search by brute force, in a kd-tree or in a ball tree."""

    errors = (*Native.errors, OverflowError)
    _in_balls = False

    def __init__(self, method):
        self.name = f"{method}_{self.name}"
        self._in_tree, self._in_balls = method != "brute", method == "ball"

    def space(self, X, random, queries=False):
        p = float(random.choice([1, 2, 2, 2, 3, 2.5, np.inf]))
        asked = {"queries": X[: random.choice([1, 9])] + X.dtype.type(0.1)} if queries else {}
        if not self._in_tree:
            return {"X": X, **asked, "origin": random.normal(size=X.shape[1]), "p": p}
        X, order, bounds = X.astype(float), np.arange(len(X)), np.zeros((2, _nodes(len(X)), X.shape[1]))
        if X.size:
            kernels().kd_tree(np.nan_to_num(X), order, bounds, 1)
        asked = {name: value.astype(float) for name, value in asked.items()}
        if self._in_balls:
            centres = bounds[:1] / 2 + bounds[1:] / 2
            radii = _furthest(np.nan_to_num(X), order, centres[0], p) * (1 + 1e-12)
            return {"X": X, "order": order, "centres": centres, "radii": radii, "p": p, **asked}
        return {"X": X, "order": order, "bounds": bounds, "p": p, **asked}

    def metric_space(self, X, random):
        """For the searches that by brute force take the cosine too."""
        space = self.space(X, random, queries=True)
        if self._in_tree:
            return space
        cosine = space["p"] == 2 and random.random() < 0.5
        return {**space, "origin": random.normal(size=X.shape[1] + 2 * cosine), "cosine": bool(cosine)}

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
        if self._in_balls:
            if not _are_sound_balls(X, *(call.before[name] for name in ("order", "centres", "radii", "p"))):
                return None
        elif self._in_tree and not _is_sound(X, call.before["order"], call.before["bounds"]):
            return None
        if call.before.get("cosine") and X.size and queries.size:
            X, queries = unit_rows(X, queries)
        return _distances(queries, X, p)

    def inside(self, call):
        """The pairs that are certainly within the radius, and those that may be."""
        radius = call.before["radius"]
        assert radius >= 0
        if (distances := self.distances(call)) is None:
            return None
        # The powers of a tiny distance underflow, and a row of unit length is rounded.
        unit = 1e-15 if call.before.get("cosine") else 0
        return distances <= radius * (1 - 1e-9) - unit, distances <= radius * (1 + 1e-9) + 1e-90 + unit


class Nearest(Search):
    name, writes = "nearest", ("distances", "rows")

    def arguments(self, X, random):
        space = self.metric_space(X, random)
        shape = 1 + (len(X) > 20), len(space["queries"]), min(len(X), 4)
        return {**space, "distances": blank(shape), "rows": blank(shape, np.int64), "threads": 2}

    def verify(self, call, X, distances, rows):
        self.verify_lists(call, X, np.hstack(list(distances)), np.hstack(list(rows)))

    def verify_lists(self, call, X, distances, rows):
        assert ((rows >= 0) & (rows < len(X))).all()
        if (exact := self.distances(call)) is not None:
            k = call.before["rows"].shape[-1]
            call.agree(distances, np.take_along_axis(exact, rows, axis=1))
            call.agree(np.sort(distances)[:, :k], np.sort(exact)[:, :k])


def _roots(reduced, p):
    return reduced if p == np.inf else reduced ** (1 / p)


class NearestInTree(Nearest):
    writes = ("reduced", "rows", "tied")

    def arguments(self, X, random):
        space = self.space(X, random, queries=True)
        shape = len(space["queries"]), min(len(X), 4)
        lists = {"reduced": blank(shape), "rows": blank(shape, np.int64)}
        return {**space, **lists, "tied": np.zeros(shape[0], bool), "threads": 2}

    def verify(self, call, X, p, reduced, rows, tied):
        self.verify_lists(call, X, _roots(reduced, p), rows)
        assert (np.diff(reduced[~tied]) > 0).all()


class Heaps(Nearest):
    name, writes = "heaps", ("reduced", "rows")

    def arguments(self, X, random):
        space = self.space(X, random, queries=True)
        shape, starts = (
            (len(space["queries"]), min(len(X), 4)),
            np.array([0, len(X) // 3][: random.integers(3)], np.int64),
        )
        lists = {"reduced": blank(shape), "rows": blank(shape, np.int64)}
        return {**space, "starts": starts, "any_order": random.random() < 0.5, **lists, "threads": 2}

    def verify(self, call, X, p, reduced, rows):
        self.verify_lists(call, X, _roots(reduced, p), rows)


class Kth(Search):
    name, writes = "kth", ("distances",)

    def arguments(self, X, random):
        k = int(random.choice([1, min(len(X), 3), len(X) // 2 + 1]))
        return {**self.space(X, random), "k": k, "distances": blank(len(X)), "threads": 2}

    def verify(self, call, k, distances):
        if (exact := self.distances(call)) is not None:
            call.agree(distances, np.sort(exact)[:, k - 1])


class Within(Search):
    name = "within"

    def arguments(self, X, random):
        space = self.metric_space(X, random)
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
        costs = {"core": random.random(len(X)), "alpha": 1.5, "angles": np.empty((0, 2)), "slack": 0.0}
        return {**self.space(X, random), **costs, **edges, "threads": 2}

    def verify(self, call, core, alpha, sources, joined, costs):
        np.testing.assert_array_equal(np.sort(joined), np.arange(len(core)))
        assert np.isin(sources, joined).all()
        if (distances := self.distances(call)) is not None and is_tame(core, alpha, 1 / alpha):
            reach = np.maximum(distances / alpha, np.maximum.outer(core, core).astype(float))
            call.agree(costs[1:], reach[sources, joined][1:])
            # Each edge is the cheapest that leaves the rows joined before it.
            nearest_joined = np.minimum.accumulate(reach[joined][:, joined])
            call.agree(costs[1:], [nearest_joined[turn - 1, turn:].min() for turn in range(1, len(core))])


class MatrixSpanningTree(Native):
    name, writes = "matrix_spanning_tree", ("joined", "costs")

    def arguments(self, X, random):
        edges = {"joined": blank(len(X), np.int64), "costs": blank(len(X))}
        return {"distances": _distances(X, X, 1), "core": random.random(len(X)), **edges}

    def verify(self, call, distances, core, joined, costs):
        np.testing.assert_array_equal(np.sort(joined), np.arange(len(core)))
        if call.is_tame:
            reach = np.maximum(distances, np.maximum.outer(core, core))
            nearest_joined = np.minimum.accumulate(reach[joined][:, joined])
            call.agree(costs[1:], [nearest_joined[turn - 1, turn:].min() for turn in range(1, len(core))])
            call.agree(costs[1:], nearest_joined.diagonal(1))


class KdTree(Native):
    name, writes = "kd_tree", ("order", "bounds")

    def arguments(self, X, random):
        order, bounds = blank(len(X), np.int64), blank((2, _nodes(len(X)), X.shape[1]))
        return {"X": X.astype(float), "order": order, "bounds": bounds, "threads": 2}

    def verify(self, call, X, order, bounds):
        np.testing.assert_array_equal(np.sort(order), np.arange(len(X)))
        assert np.isnan(X).any() or _is_sound(X, order, bounds)


CONTRACTS = [
    *(search(method) for search in (Within, WeightWithin, Clusters) for method in ("brute", "tree")),
    *(search("brute") for search in (Nearest, Heaps, Kth)),
    *map(NearestInTree, ("tree", "ball")),
    Within("ball"),
    SpanningTree(),
    MatrixSpanningTree(),
    KdTree(),
]
