import numpy as np
import pytest
from scipy.spatial.distance import cdist

import onedal_bindings as dal

pytestmark = [pytest.mark.onedal, pytest.mark.parametrize("metric", ["cosine", "correlation"])]


@pytest.mark.parametrize("shape", [(1, 1, 2), (5, 300, 7), (300, 129, 40)])
@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "C"), (np.float64, "F"), (np.float32, "C")])
def test_distances_match_scipy(metric, shape, dtype, order):
    values = np.random.default_rng(0).normal(size=(shape[0] + shape[1], shape[2]))
    X, Y = (np.array(part, dtype, order=order) for part in np.split(values, [shape[0]]))
    for others in Y, X:
        result = getattr(dal, f"{metric}_distances")(X, others)
        assert result.dtype == dtype
        np.testing.assert_allclose(result, cdist(X, others, metric), atol=100 * np.finfo(dtype).eps)


def test_bad_input_is_refused(metric):
    function, X = getattr(dal, f"{metric}_distances"), np.eye(3)
    for bad in X * np.nan, X * 1e200, X[:0], X[:, :2], X[0]:
        with pytest.raises(ValueError, match="Y"):
            function(X, bad)
    assert function(np.zeros((2, 1)), np.ones((3, 1))).shape == (2, 3)
