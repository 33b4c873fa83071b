"""Isomap's shortest paths are stock's to the last bit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_swiss_roll
from sklearn.manifold import Isomap

from tests import samples
from tests.comparison import assert_as_stock, declined, on

KINDS = {
    "roll": lambda rows, seed: make_swiss_roll(rows, random_state=seed)[0],
    "apart": lambda rows, seed: samples.blobs(rows, seed=seed, spread=30)[0],
    "duplicates": lambda rows, seed: np.repeat(
        samples.blobs(rows // 3, 2, seed=seed, spread=1)[0], 3, axis=0
    ),
    "sorted": lambda rows, seed: np.sort(np.random.default_rng(seed).random((rows, 1)), axis=0),
    "counts": lambda rows, seed: np.random.default_rng(seed).poisson(3, (rows, 4)),
}


@pytest.mark.filterwarnings("ignore")
@given(
    kind=st.sampled_from(sorted(KINDS)),
    rows=st.integers(45, 200),
    neighbours=st.integers(4, 10),
    seed=st.integers(0, 99),
)
def test_the_distances_are_stocks(kind, rows, neighbours, seed):
    X = KINDS[kind](rows, seed)
    stock = Isomap(n_neighbors=neighbours).fit(X)
    with on("native", "Isomap"):
        ours = Isomap(n_neighbors=neighbours).fit(X)
    np.testing.assert_array_equal(ours.dist_matrix_, stock.dist_matrix_)


@pytest.mark.parametrize("options", [{}, {"n_neighbors": None, "radius": 5.0}, {"metric": "manhattan"}])
@pytest.mark.parametrize("kind", ["roll", "apart"])
def test_the_embedding_and_the_warnings_are_stocks(kind, options):
    X = KINDS[kind](300, 0) * (1.2 if kind == "apart" else 1)
    assert_as_stock(lambda: Isomap(eigen_solver="dense", **options).fit_transform(X), only="Isomap")


@pytest.mark.parametrize(
    "options", [{"path_method": "FW"}, {"n_neighbors": 30}, {"n_neighbors": None, "radius": 99}]
)
def test_floyd_and_warshalls_method_runs_as_stock(options):
    with declined("Floyd"):
        Isomap(**options).fit(KINDS["roll"](100, 0))
