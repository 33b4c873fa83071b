import numpy as np
import pytest

import onedal_bindings as dal
from tests.points import points, true_distances

pytestmark = pytest.mark.onedal


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-12), (np.float32, 1e-5)])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(("rows", "columns", "k"), [(1, 1, 1), (40, 3, 40), (700, 30, 6)])
def test_nearest_neighbours(dtype, tolerance, order, rows, columns, k):
    X, queries = (np.asarray(points("normal", n, columns, dtype, n), order=order) for n in (rows, 9))
    distances, indices = dal.nearest_neighbours(X, queries, k)
    truth = true_distances(queries, X, 2)
    np.testing.assert_array_equal(indices, np.argsort(truth)[:, :k])
    np.testing.assert_allclose(distances, np.sort(truth)[:, :k], atol=10 * tolerance)


def test_what_would_crash_is_refused():
    X = points("normal", 10, 3)
    for arguments in (
        (X, X, 0),
        (X, X, 11),
        (X * np.nan, X, 1),
        (X, X * np.inf, 1),
        (X, X[:, :2], 1),
        (X, X[:0], 1),
    ):
        with pytest.raises(ValueError):
            dal.nearest_neighbours(*arguments)


@pytest.mark.parametrize("rows", [129, 256, 257, 513, 3_000])
def test_the_most_neighbours_are_all_written_when_rows_tie(rows):
    X = np.zeros((rows, 5))
    indices = np.sort(dal.nearest_neighbours(X, X[:20], dal.MOST_NEIGHBOURS).indices)
    assert indices.min() >= 0 and indices.max() < rows and (np.diff(indices) > 0).all()
    with pytest.raises(ValueError, match="k must be"):
        dal.nearest_neighbours(X, X[:20], dal.MOST_NEIGHBOURS + 1)
