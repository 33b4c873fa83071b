import numpy as np

from tests.contract import blank
from tests.kernels.contracts.native import Native


def _batch(X, random):
    weights, labels = random.uniform(0.5, 2, len(X)).astype(X.dtype), random.integers(3, size=len(X))
    centres = random.normal(size=(4, X.shape[1])).astype(X.dtype)
    return {"X": X, "weights": weights, "centres": centres, "labels": labels.astype(np.int32)}


class BatchInertia(Native):
    name = "batch_inertia"

    def arguments(self, X, random):
        return _batch(X, random) | {"parts": 3, "threads": 2}

    def verify(self, call, X, weights, centres, labels):
        call.agree(call.result, weights @ np.square(X - centres[labels]).sum(axis=1))


class MinibatchUpdate(Native):
    name, writes, updates = "minibatch_update", ("updated",), ("counts",)

    def arguments(self, X, random):
        rest = {"updated": blank((4, X.shape[1]), X.dtype), "counts": np.full(4, 5, X.dtype), "threads": 2}
        return _batch(X, random) | rest

    def verify(self, call, X, weights, centres, labels, updated, counts):
        before = call.before["counts"]
        if call.is_tame and (weights >= 0).all() and (before > 0).all():
            shares = (labels == np.arange(len(centres))[:, None]) * weights
            call.agree(counts, before + shares.sum(axis=1))
            call.agree(updated, (before[:, None] * centres + shares @ X) / counts[:, None])


CONTRACTS = [BatchInertia(), MinibatchUpdate()]
