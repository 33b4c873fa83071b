"""The randomized solver on data whose smallest singular values are lost in one pass."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from tests.comparison import assert_same, both_backends, on


def _near_copies(X, distance):
    return np.hstack([X, X + distance * np.random.default_rng(1).normal(size=X.shape)])


SPOILERS = {
    "copies": lambda X: _near_copies(X, 0),
    "copies within rounding of the scatter": lambda X: _near_copies(X, 1e-8),
    "close copies": lambda X: _near_copies(X, 1e-5),
    "constant columns": lambda X: np.hstack([np.ones((len(X), 3)), X]),
    "one huge column": lambda X: np.hstack([X[:, :1] * 1e5, X]),
    "steep spectrum": lambda X: (X * 0.1 ** np.arange(30)) @ np.linalg.qr(X[:30])[0],
}


@both_backends
@pytest.mark.parametrize("spoiler", SPOILERS)
@pytest.mark.parametrize("power", [0, 1, "auto"])
def test_the_sketch_gives_stocks_components_and_scores(backend, spoiler, power):
    X = SPOILERS[spoiler](np.random.default_rng(0).normal(size=(400, 30)) * np.linspace(1, 3, 30))
    # Without a normalizer, which is stock's choice for few iterations, its own rounding spoils its answer.
    options = {"iterated_power": power, "power_iteration_normalizer": "LU", "random_state": 0}
    stock, ours = (PCA(5, svd_solver="randomized", **options) for _ in range(2))
    expected = stock.fit_transform(X)
    with on(backend):
        assert_same(ours.fit_transform(X), expected)
    assert_same(ours.components_, stock.components_)
    np.testing.assert_allclose(ours.explained_variance_, stock.explained_variance_, rtol=1e-9)
