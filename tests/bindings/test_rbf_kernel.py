import numpy as np
import pytest
from scipy.spatial.distance import cdist

import onedal_bindings as dal

pytestmark = pytest.mark.onedal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("others", [1, 2, 3, 7, 15, 129, 257, 513, 1026])
def test_rows_that_end_inside_a_cache_line(dtype, others):
    random = np.random.default_rng(0)
    Y = random.normal(size=(others, 5)).astype(dtype)
    for rows in range(1, 40):
        X = random.normal(size=(rows, 5)).astype(dtype)
        found = dal.kernel_matrix(X, Y, kernel="rbf", gamma=0.1)
        np.testing.assert_allclose(found, np.exp(-0.1 * cdist(X, Y, "sqeuclidean")), rtol=1e-4)
