import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sklearnex_uxl._operations.kmeans import lloyd, nearest_centres, own_squares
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
        own = own_squares(X, np.zeros(1500, "f4"), centres, labels)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(own, squares.min(axis=1), rtol=1e-12)
