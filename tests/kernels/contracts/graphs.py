import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from tests.contract import blank, is_tame
from tests.kernels.contracts.native import Native, compressed, expanded


class ChebyshevFilter(Native):
    name, updates, unspoiled = "chebyshev_filter", ("block",), ("degree",)

    def arguments(self, X, random):
        square = np.resize(X.astype(float), (len(X), len(X))) / max(len(X), 1)
        entries = dict(zip(("values", "indices", "starts"), compressed(square, random), strict=True))
        polynomial = {"degree": int(random.integers(4)), "centre": 0.1, "radius": 0.8}
        block = random.normal(size=(len(X), random.choice([8, 16, 24])))
        return entries | polynomial | {"block": block, "threads": 2}

    def verify(self, call, values, indices, starts, degree, centre, radius, block):
        A = (expanded(values, indices, starts, len(block)) - centre * np.eye(len(block))) / radius
        if call.is_tame and is_tame(A):
            older, newer = 0, call.before["block"]
            for done in range(degree):
                older, newer = newer, (2 if done else 1) * A @ newer - older
            call.agree(block, newer)


class ShortestPaths(Native):
    name, writes = "shortest_paths", ("out",)

    def arguments(self, X, random):
        square = np.resize(np.abs(X.astype(float)), (len(X), len(X))) * (
            random.random((len(X), len(X))) < 0.1
        )
        graph = csr_array(square + square.T)
        return {
            "lengths": graph.data,
            "indices": graph.indices.astype(np.int32),
            "starts": graph.indptr.astype(np.int32),
            "out": blank(graph.shape),
            "threads": 2,
        }

    def verify(self, call, lengths, indices, starts, out):
        graph = csr_array((lengths[: starts[-1]], indices[: starts[-1]], starts), out.shape)
        if call.is_tame and graph.has_canonical_format and not (graph != graph.T).nnz and graph.data.all():
            np.testing.assert_array_equal(out, dijkstra(graph))


CONTRACTS = [ChebyshevFilter(), ShortestPaths()]
