import numpy as np
import pytest
from scipy.spatial.distance import cdist

import onedal_bindings as dal

pytestmark = [pytest.mark.onedal, pytest.mark.parametrize("metric", ["cosine", "correlation"])]


@pytest.mark.parametrize("shape", [(1, 2), (129, 7), (300, 40)])
@pytest.mark.parametrize(("dtype", "order"), [(np.float64, "C"), (np.float64, "F"), (np.float32, "C")])
def test_distances_match_scipy(metric, shape, dtype, order):
    X = np.array(np.random.default_rng(0).normal(size=shape), dtype, order=order)
    result = getattr(dal, f"{metric}_distances")(X)
    assert result.dtype == dtype and (result == result.T).all()
    np.testing.assert_allclose(result, cdist(X, X, metric), atol=100 * np.finfo(dtype).eps)


def test_bad_input_is_refused(metric):
    function, X = getattr(dal, f"{metric}_distances"), np.eye(3)
    for bad in X * np.nan, X * 1e200, X[:0], X[0]:
        with pytest.raises(ValueError, match="X"):
            function(bad)
    assert function(np.zeros((2, 1))).shape == (2, 2)
