import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import SpectralClustering
from sklearn.datasets import make_moons, make_s_curve
from sklearn.manifold import SpectralEmbedding
from sklearn.metrics.pairwise import rbf_kernel

from sklearnex_uxl.backends.native import graphs
from tests import samples
from tests.comparison import assert_as_stock, assert_same, declined
from tests.points import any_rows
from tests.tables import assert_exactly_stock, seeds

DATA = {
    "blobs": lambda seed: samples.blobs(250, 6, 4, seed, spread=0.7)[0],
    "sheet": lambda seed: make_s_curve(400, random_state=seed)[0],
    "counts": lambda seed: any_rows("counts", 250, seed),
    "resampled": lambda seed: any_rows("resampled", 250, seed),
}
data, affinities = st.sampled_from(list(DATA)), st.sampled_from(["rbf", "nearest_neighbors"])


@given(
    kind=data, affinity=affinities, count=st.sampled_from([1, 2, 11]), factorises=st.booleans(), seed=seeds
)
def test_the_embedding_is_stocks_by_either_solver(kind, affinity, count, factorises, seed):
    def action():
        random = np.random.RandomState(seed)
        model = SpectralEmbedding(count, affinity=affinity, n_neighbors=25, random_state=random)
        return model.fit(DATA[kind](seed)), random.random()

    by_filters = graphs._by_filters
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            graphs, "_by_filters", lambda *given: None if factorises else by_filters(*given[:-1], 1e4)
        )
        if factorises:
            patch.setattr(graphs, "_by_lanczos", lambda *given: None)
        assert_as_stock(action, 1e-7, "SpectralEmbedding")


@given(
    kind=st.sampled_from(["blobs", "sheet", "counts"]),
    affinity=affinities,
    labelling=st.sampled_from(["kmeans", "discretize", "cluster_qr"]),
    dtype=st.sampled_from([np.float64, np.float32]),
    seed=seeds,
)
def test_the_clusters_are_stocks(kind, affinity, labelling, dtype, seed):
    X, options = DATA[kind](seed).astype(dtype), {"gamma": 0.1, "n_init": 2, "random_state": seed}
    model = lambda: SpectralClustering(4, affinity=affinity, assign_labels=labelling, **options)  # noqa: E731
    assert_as_stock(lambda: model().fit(X), only="SpectralClustering")


@pytest.mark.parametrize("clusters", [2, 5])
def test_a_graph_in_as_few_pieces_as_clusters(clusters):
    X = make_moons(500, noise=0.04, random_state=0)[0]
    model = SpectralClustering(clusters, affinity="nearest_neighbors", random_state=0)
    assert_as_stock(lambda: model.fit_predict(X), only="SpectralClustering")


def test_outliers_keep_their_precision():
    X = samples.blobs(300, 4, spread=0.5)[0]
    X[:3] += 12 * np.eye(4)[:3]
    assert_as_stock(lambda: SpectralEmbedding(affinity="rbf", random_state=0).fit(X), 1e-6)


def test_single_precision_and_given_affinities():
    X = DATA["blobs"](0)
    assert_as_stock(lambda: SpectralEmbedding(affinity="rbf", random_state=0).fit(X.astype("f")), 2e-3)
    affinity = rbf_kernel(X)
    assert_as_stock(lambda: SpectralEmbedding(affinity="precomputed", random_state=0).fit(affinity), 1e-8)


@pytest.mark.parametrize(
    ("X", "affinity", "reason"),
    [
        (make_moons(300, noise=0.01, random_state=0)[0], "nearest_neighbors", "not connected"),
        (np.array([*itertools.product(range(12), repeat=2)]), "rbf", "coincide"),
        (np.random.default_rng(0).random((200, 200)), "precomputed", "not symmetric"),
        (np.vstack([DATA["blobs"](0), [[1e3] * 6]]), "rbf", "no neighbour"),
    ],
)
def test_what_rounding_decides_is_left_to_stock(X, affinity, reason):
    def action():
        return SpectralEmbedding(affinity=affinity, n_neighbors=9, random_state=0).fit_transform(X)

    assert_exactly_stock(action, lambda *both: assert_same(*both, 0))
    with declined(reason), pytest.warns() if reason != "coincide" else np.errstate():
        action()
