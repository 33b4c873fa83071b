"""How native kernels are called, and the arguments that several of them take."""

import numpy as np

from sklearnex_uxl.backends.native.library import kernels
from tests.contract import WIDE, Contract


class Native(Contract):
    @property
    def covers(self):
        """The names in the compiled module that a run goes through."""
        return (self.name,)

    def run(self, arguments):
        return getattr(kernels(), self.name)(*arguments.values())


def some_weights(rows, random, dtype=np.float64):
    """Now and then the empty array, which stands for ones."""
    return random.uniform(0.5, 2, rows * (random.random() < 0.7)).astype(dtype)


def weights_or_ones(weights, rows):
    assert len(weights) in (0, rows)
    return weights if len(weights) else np.ones(rows)


def compressed(X, random, index=np.int32):
    """The arrays of a CSR matrix with most of X, and each row's entries in a random order."""
    order = random.permutation(X.shape[1])
    rows, places = np.nonzero(~(np.abs(X[:, order]) < 0.3) | (random.random(X.shape) < 0.3))
    starts = np.searchsorted(rows, np.arange(len(X) + 1))
    return X[rows, order[places]], order[places].astype(index), starts.astype(index)


def expanded(values, columns, starts, width):
    """A CSR matrix as a dense one. Fails on any that a kernel should have refused."""
    used = slice(starts[0], starts[-1])
    assert (np.diff(starts) >= 0).all() and 0 <= starts[0] <= starts[-1] <= min(len(values), len(columns))
    assert ((columns[used] >= 0) & (columns[used] < width)).all()
    dense = np.zeros((len(starts) - 1, width), WIDE)
    np.add.at(dense, (np.repeat(np.arange(len(dense)), np.diff(starts)), columns[used]), values[used])
    return dense


def squared_distances(X, Y):
    assert X.shape[1] == Y.shape[1]
    return np.square(X[:, None] - Y).sum(axis=2)


def softmax(scores):
    """Each row's shares, and the logarithm of its total."""
    top = scores.max(axis=1, keepdims=True)
    powers = np.exp(scores - top)
    return powers / powers.sum(axis=1, keepdims=True), top[:, 0] + np.log(powers.sum(axis=1))
