import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import onedal_bindings as dal
from tests import samples

pytestmark = pytest.mark.onedal


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("classes", [0, 3])
def test_a_tree_has_the_exact_splits(dtype, classes):
    X, labels = samples.blobs(spread=1.0)
    y, kind = (labels, DecisionTreeClassifier) if classes else (samples.targets(X), DecisionTreeRegressor)
    expected = kind(max_depth=2).fit(X, y).tree_
    (tree,) = dal.forest_train(X.astype(dtype), y, classes=classes, max_depth=2)
    np.testing.assert_array_equal(tree.feature, np.maximum(expected.feature, -1))
    np.testing.assert_array_equal(tree.rows, expected.n_node_samples)
    np.testing.assert_array_equal(tree.depth, expected.compute_node_depths() - 1)
    predictions = expected.value[:, 0].argmax(axis=1) if classes else expected.value[:, 0, 0]
    np.testing.assert_allclose(tree.value[tree.feature < 0], predictions[tree.feature < 0], rtol=1e-4)


def test_a_forest_repeats_with_its_seed():
    X, y = samples.blobs(spread=1.0)
    first, again, other = (
        [tuple(tree.value) for tree in dal.forest_train(X, y, trees=3, features=2, bootstrap=True, seed=seed)]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first)) == 3


@pytest.mark.parametrize("classes", [0, 2])
@pytest.mark.parametrize(("rows", "options"), [(1, {}), (5, {}), (5, {"min_leaf": 2**30, "bootstrap": True})])
def test_data_that_cannot_be_split_gives_a_leaf(classes, rows, options):
    (tree,) = dal.forest_train(np.ones((rows, 2)), np.arange(rows) % 2, classes=classes, **options)
    assert tree.feature.tolist() == [-1]


def test_a_chain_stops_at_the_deepest_level():
    X = np.arange(3000.0)[:, None]
    (tree,) = dal.forest_train(X, X[:, 0] % 2, classes=2)
    assert tree.depth.max() == dal.DEEPEST_TREE


@pytest.mark.parametrize(
    "change",
    [
        {"X": np.full((4, 2), np.nan)},
        {"y": np.array([0, 1, np.inf, 0])},
        {"y": np.zeros(3)},
        {"y": np.array([0, 1, 2, 0]), "classes": 2},
        {"y": np.array([0, 1, 0.5, -1]), "classes": 2},
        {"classes": 1},
        {"features": 3},
        {"trees": 0},
        {"max_depth": 0},
        {"min_leaf": 0},
        {"seed": -1},
    ],
    ids=lambda change: "-".join(change),
)
def test_bad_input_is_refused(change):
    with pytest.raises(ValueError, match=r"must|NaN"):
        dal.forest_train(**{"X": np.eye(4, 2), "y": np.zeros(4), **change})
