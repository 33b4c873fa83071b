"""A tree's arrays come from a pickle, so its kernels must refuse damaged ones."""

import numpy as np
import pytest

from sklearnex_uxl.backends.native.library import kernels
from tests.points import points

DAMAGE = {
    "row_too_high": lambda order, bounds: (order + 1, bounds),
    "row_negative": lambda order, bounds: (order - 1, bounds),
    "short_order": lambda order, bounds: (order[1:], bounds),
    "incomplete": lambda order, bounds: (order, bounds[:, 1:].copy()),
    "too_deep": lambda order, bounds: (order, np.zeros((2, 255, 3))),
    "narrow_boxes": lambda order, bounds: (order, bounds[:, :, 1:].copy()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tree_is_refused(damage):
    X, order, bounds = points("normal", 100, 3), np.empty(100, np.int64), np.empty((2, 7, 3))
    kernels().kd_tree(X, order, bounds, 2)
    tree = X, *DAMAGE[damage](order, bounds), 2.0
    with pytest.raises(ValueError):
        kernels().tree_nearest(
            *tree, X, np.empty((100, 2)), np.empty((100, 2), np.int64), np.empty(100, bool), 2
        )
    with pytest.raises(ValueError):
        kernels().tree_within(*tree, X, 1.0, False, True, False, 2)
    with pytest.raises(ValueError):
        kernels().tree_clusters(*tree, np.ones(100, bool), 1.0, np.empty(100, np.int64), 2)
