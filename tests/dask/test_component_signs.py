"""Tied loadings get the same signs however the rows are cut."""

import numpy as np
import pytest
from sklearn.decomposition import PCA

from tests.dask.collections import array, distributed
from tests.estimators.test_component_signs import standardised, with_dummies


@pytest.mark.parametrize("solver", ["covariance_eigh", "full", "randomized"])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_the_first_of_two_dummies_is_positive(solver, dtype):
    X = standardised(with_dummies(np.random.default_rng(0), 300)).astype(dtype)
    for rows in (41, 77, 300):
        with distributed():
            model = PCA(2, svd_solver=solver, random_state=0).fit(array(X, rows))
        assert model.components_[0, -2] > 0.5
