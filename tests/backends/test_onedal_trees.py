import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests import samples
from tests.comparison import declined, eagerly, on
from tests.trees import assert_same_trees

pytestmark = pytest.mark.onedal


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeRegressor(min_samples_leaf=15, min_samples_split=40),
        DecisionTreeClassifier(max_depth=3),
        RandomForestRegressor(3, max_depth=3),
        RandomForestClassifier(3, max_depth=2, max_features=None),
        GradientBoostingRegressor(n_estimators=3, subsample=0.8, criterion="squared_error"),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore:The parameter `criterion`")
def test_where_no_splits_tie_the_trees_are_stocks(model):
    X, labels = samples.blobs(2000, spread=0.5)
    y = labels if hasattr(model, "predict_proba") else samples.targets(X) + 100
    X[:, 0] += 1e4
    model = clone(model).set_params(random_state=0)
    with on("onedal"):
        ours = clone(model).fit(X, y)
    assert_same_trees(ours, model.fit(X, y), 1e-9)


def test_a_full_tree_fits_its_rows():
    X, labels = samples.blobs(500, spread=0.5)
    with on("onedal"):
        model = DecisionTreeClassifier().fit(X, labels)
    np.testing.assert_array_equal(model.predict(X), labels)


def test_it_is_never_the_default():
    with eagerly() as report:
        DecisionTreeRegressor().fit(*samples.blobs())
    assert report.calls[-1].backend == "native"


def test_what_it_would_get_wrong_is_declined():
    X, y = samples.blobs()
    for reason, model, data in [
        ("draws of columns", RandomForestClassifier(2), (X, y)),
        ("weights", DecisionTreeRegressor(), (X, y, samples.weights(len(X)))),
        ("limits", RandomForestRegressor(2, min_samples_leaf=3), (X, y)),
        ("missing values", DecisionTreeRegressor(), (np.where(X > 5, np.nan, X), y)),
        ("one output", DecisionTreeRegressor(), (X, X)),
    ]:
        with declined(reason, "onedal"):
            model.fit(*data)
