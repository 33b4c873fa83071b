"""quantile-forest, whose forests are siblings of scikit-learn's, with the same trees for a seed."""

import numpy as np
import pytest
from quantile_forest import ExtraTreesQuantileRegressor, RandomForestQuantileRegressor
from sklearn.datasets import make_regression
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor

from tests.comparison import assert_same, on

X, Y = make_regression(600, 4, noise=5, random_state=0)
X[:, 3] = X[:, 3].round()
WEIGHTS = np.random.default_rng(0).random(400)


@pytest.mark.parametrize("kind", [RandomForestQuantileRegressor, ExtraTreesQuantileRegressor])
def test_quantiles_are_stocks(kind):
    def quantiles():
        return kind(10, random_state=0).fit(X[:400], Y[:400]).predict(X[400:], quantiles=[0.05, 0.5, 0.95])

    expected = quantiles()
    with on("native", only=kind.__name__):
        assert_same(quantiles(), expected, 0)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("sibling", "kind"),
    [
        (RandomForestQuantileRegressor, RandomForestRegressor),
        (ExtraTreesQuantileRegressor, ExtraTreesRegressor),
    ],
)
def test_its_forest_has_the_trees_of_our_forest(sibling, kind, weights):
    expected = sibling(10, random_state=0).fit(X[:400], Y[:400], weights).apply(X)
    with on("native", only=kind.__name__):
        np.testing.assert_array_equal(
            kind(10, random_state=0).fit(X[:400], Y[:400], weights).apply(X), expected
        )
