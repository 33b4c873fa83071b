import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sklearnex_uxl.operations.kmeans import lloyd, nearest_centres, squared_distance_to_centre
from tests.backends.operating import operating
from tests.samples import blobs


@given(
    columns=st.integers(1, 40), clusters=st.integers(1, 70), dtype=st.sampled_from([np.float32, np.float64])
)
def test_labels_are_exact_and_ties_go_to_the_first_centre(columns, clusters, dtype):
    random = np.random.default_rng(columns)
    X, centres = (random.integers(4, size=(count, columns)) + 1000.0 for count in (500, clusters))
    with operating("native"):
        labels = nearest_centres(X.astype(dtype), centres)
    np.testing.assert_array_equal(labels, cdist(X, centres, "sqeuclidean").argmin(axis=1))


@given(columns=st.integers(1, 30), dtype=st.sampled_from([np.float32, np.float64]), threads=st.integers(1, 5))
def test_bounds_never_skip_a_row_that_moves(columns, dtype, threads):
    X = blobs(3000, columns, spread=1)[0].astype(dtype)
    centres = X[:9].astype(float)
    with operating("native", threads):
        run = lloyd(X, None, np.zeros(columns, dtype))
        for _ in range(12):
            sums = run.step(centres)
            np.testing.assert_array_equal(run.labels, cdist(X, centres).argmin(axis=1))
            np.testing.assert_allclose(sums.offsets, np.eye(9)[run.labels].T @ X, atol=1e-8)
            centres = sums.offsets / sums.weights[:, None]


@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("clusters", [8, 144, 145])
def test_wide_rows_that_float32_leaves_in_doubt_are_settled_exactly(order, clusters):
    random = np.random.default_rng(clusters)
    X, centres = (
        random.normal(size=(300, 1500)).astype("f4", order),
        random.normal(size=(clusters, 1500)) / 500,
    )
    squares = cdist(X, centres, "sqeuclidean")
    with operating("native"):
        labels = nearest_centres(X, centres)
        own = squared_distance_to_centre(X, np.zeros(1500, "f4"), centres, labels)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(own, squares.min(axis=1), rtol=1e-12)


@pytest.mark.parametrize("rows", [1, 4, 600])
@pytest.mark.parametrize(
    ("dtype", "sentinel"), [(np.float32, -9999), (np.float32, 1e9), (np.float64, -999_999_999)]
)
def test_labels_stay_exact_beside_a_sentinel(rows, dtype, sentinel):
    random = np.random.default_rng(0)
    X, centres = (random.normal(size=(count, 60)) for count in (rows, 200))
    X[::3, 0] = centres[::3, 0] = sentinel
    centres[1, 0] = sentinel / 3  # a cluster of both kinds, which the dtype cannot hold
    X = X.astype(dtype)
    with operating("native"):
        run = lloyd(X, None, X.mean(axis=0).round())
        for moved in (centres, centres + 0.01, centres + 0.1):
            run.step(moved - X.mean(axis=0).round())
            expected = cdist(X, moved, "sqeuclidean").argmin(axis=1)
            np.testing.assert_array_equal(run.labels, expected)
            np.testing.assert_array_equal(nearest_centres(X, moved), expected)
