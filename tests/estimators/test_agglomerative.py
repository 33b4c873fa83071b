import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.cluster import AgglomerativeClustering

from tests.comparison import assert_as_stock, declined
from tests.points import KINDS, TIED, any_rows
from tests.tables import assert_exactly_stock, seeds

kinds, sizes = st.sampled_from([*TIED, *KINDS]), st.sampled_from([8, 70, 400])


def assert_same_tree(X, tolerance=1e-10, **options):
    options = {
        "compute_distances": True,
        "n_clusters": None if "distance_threshold" in options else 2,
        **options,
    }
    assert_as_stock(lambda: AgglomerativeClustering(**options).fit(X), tolerance)


@settings(max_examples=80)
@given(kind=kinds, rows=sizes, columns=st.sampled_from([1, 2, 7, 40]), seed=seeds)
def test_ward_merges_as_scipy_does(kind, rows, columns, seed):
    assert_same_tree(any_rows(kind, rows, seed, columns))


@settings(max_examples=120)
@given(
    kind=kinds,
    rows=sizes,
    columns=st.sampled_from([2, 7, 41]),
    linkage=st.sampled_from(["single", "complete", "average"]),
    metric=st.sampled_from(["euclidean", "l1", "cosine", "sqeuclidean", "chebyshev", "precomputed"]),
    seed=seeds,
)
def test_the_other_linkages_have_stocks_last_bit(kind, rows, columns, linkage, metric, seed):
    X = any_rows(kind, rows, seed, columns)
    if metric == "cosine":
        X = X + 1.0 if kind != "tiny" else X * 1e25
    if metric == "precomputed":
        X = np.triu(cdist(X, X)) + np.tri(rows)
    assert_same_tree(X, 0, linkage=linkage, metric=metric)


@pytest.mark.parametrize(
    "X",
    [
        np.eye(300),
        np.array([*itertools.product(range(30), repeat=2)]),
        np.array([*itertools.product((0, 0.1), repeat=9)]),
        np.repeat(np.eye(6), 400, axis=0),
        np.arange(1000.0)[:, None] ** 1.5,
        np.where(any_rows("normal", 900) > 2, -999_999, any_rows("normal", 900, 1)).astype(np.float32),
        1.7e9 + any_rows("integers", 500, 0, 2) * [0.001, 86_400],
    ],
    ids=["simplex", "lattice", "cube", "copies", "sorted", "sentinels", "timestamps"],
)
def test_ward_on_hard_shapes(X):
    assert_same_tree(X)


def test_a_threshold_at_the_height_of_a_merge():
    X = any_rows("normal", 300)
    for height in AgglomerativeClustering(compute_distances=True).fit(X).distances_[-12:]:
        assert_same_tree(X, distance_threshold=height)


def test_a_connectivity_graph_is_left_to_stock():
    with declined("connectivity"):
        AgglomerativeClustering(connectivity=np.ones((9, 9))).fit(any_rows("normal", 9))


@pytest.mark.parametrize(
    ("options", "scale"),
    [
        ({"metric": "cosine"}, 1),
        ({"metric": "cosine", "linkage": "average"}, 0),
        ({"metric": "precomputed", "linkage": "average"}, 1),
        ({"n_clusters": 99}, 1),
        ({}, 1e200),
        ({"linkage": "complete"}, 1e200),
    ],
)
def test_bad_input_gets_stocks_error(options, scale):
    assert not assert_exactly_stock(
        lambda: AgglomerativeClustering(**options).fit(scale * any_rows("normal", 30))
    )
