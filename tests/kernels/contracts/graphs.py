import numpy as np

from tests.contract import is_tame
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


CONTRACTS = [ChebyshevFilter()]
