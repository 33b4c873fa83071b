"""Tied loadings get the same signs on a device as on the host."""

import numpy as np
import pytest

from tests.comparison import on
from tests.devices.places import every_place
from tests.estimators.test_component_signs import MODELS, standardised, with_dummies


@every_place
@pytest.mark.parametrize("model", ["covariance_eigh", "full", "truncated"])
def test_the_first_of_two_dummies_is_positive(place, model):
    random = np.random.default_rng(0)
    for dtype in ("f8", "f4", "f8"):
        with on("array_api"):
            fitted = MODELS[model]().fit(place.array(standardised(with_dummies(random, 300)).astype(dtype)))
        assert fitted.components_[0, -2] > 0.5
