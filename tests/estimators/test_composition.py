"""Every row of the table behaves as in stock inside scikit-learn's meta-estimators, and as a base class."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import has_fit_parameter

from tests import samples
from tests.awkward import assert_as_stock
from tests.comparison import assert_same, assert_same_model, eagerly
from tests.estimators.test_awkward_input import entries, querying, quick, within
from tests.estimators.test_every_estimator import every_entry, use

pytestmark = pytest.mark.filterwarnings("ignore")

supervised = entries(lambda entry: is_classifier(entry.template) or is_regressor(entry.template))


def for_folds(entry):
    """A held-out row must have a neighbour within the radius."""
    model = quick(entry)
    return model.set_params(radius=9.0) if "radius" in model.get_params() else model


def assert_composes(entry, action):
    """`action` gives stock's result, and a kernel took part in a call of the entry's class."""
    expected = action()
    with eagerly() as report:
        found = action()
    assert any(call.estimator == entry.name and call.backend != "sklearn" for call in report.calls), report
    assert_same(found, expected, max(entry.tolerance, 1e-6))


@querying
def test_in_a_pipeline_of_frames(entry):
    values, y = entry.data()
    X, method = samples.FORMS["pandas"](values), entry.methods[0]

    def action():
        pipeline = make_pipeline(
            StandardScaler(with_mean=values.min() < 0, with_std=False).set_output(transform="pandas"),
            quick(entry),
        )
        last = pipeline.fit(X, y)[-1]
        return last.feature_names_in_, use(last, method, pipeline[0].transform(X), y)

    assert_composes(entry, action)


@entries(lambda entry: "score" in entry.methods)
def test_in_a_search(entry):
    X, y = entry.data()

    def action():
        search = GridSearchCV(for_folds(entry), {}, cv=2, error_score="raise").fit(X, y)
        return search.cv_results_["mean_test_score"], search.score(X, y)

    assert_composes(entry, action)


@entries(lambda entry: is_classifier(entry.template))
def test_calibrated(entry):
    X, y = entry.data()
    assert_composes(entry, lambda: CalibratedClassifierCV(for_folds(entry), cv=2).fit(X, y).predict_proba(X))


@supervised
def test_stacked(entry):
    X, y = entry.data()
    kind = StackingClassifier if is_classifier(entry.template) else StackingRegressor

    def action():
        stack = kind([("only", for_folds(entry))], cv=2).fit(X, y)
        return stack.transform(X), stack.score(X, y)

    assert_composes(entry, action)


@entries(lambda entry: "transform" in entry.methods and "Neighbors" not in entry.name)
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_set_output(entry, library):
    values, y = entry.data()
    X = samples.FORMS["pandas"](values).set_axis(np.arange(len(values))[::-1])

    def action():
        model = quick(entry).set_output(transform=library)
        frames = model.fit_transform(X, y), model.transform(X)
        return [
            (type(frame), list(frame.columns), list(getattr(frame, "index", ())), frame.to_numpy())
            for frame in frames
        ]

    assert_composes(entry, action)


def _takes_routed_weights(entry):
    # In stock these do not answer a request for them.
    is_deaf = entry.name.startswith(("IsolationForest", "Bagging", "AdaBoost"))
    return not is_deaf and has_fit_parameter(entry.template, "sample_weight")


@entries(lambda entry: entry.methods and _takes_routed_weights(entry))
def test_routed_weights(entry):
    X, y = entry.data()
    weights = samples.weights(len(X))

    def action():
        with sklearn.config_context(enable_metadata_routing=True):
            model = quick(entry).set_fit_request(sample_weight="importance")
            if "scoring" in model.get_params():
                model.set_params(scoring=get_scorer("accuracy").set_score_request(sample_weight=False))
            make_pipeline(model).fit(X, y, importance=weights)
            return use(model, entry.methods[0], X, y), repr(model.get_metadata_routing())

    assert_composes(entry, action)


@every_entry
def test_a_subclass_has_its_public_methods_called_as_often_as_in_stock(entry):
    X, y = entry.data()
    base, calls = type(entry.template), []

    def spy(name):
        def method(self, *args, **kwargs):
            calls.append(name)
            return getattr(super(subclass, self), name)(*args, **kwargs)

        method.__name__ = name
        return method

    names = ("fit", "partial_fit", "fit_predict", "fit_transform", "get_precision", *entry.methods)
    subclass = type("Subclass", (base,), {name: spy(name) for name in names if hasattr(entry.template, name)})

    def action():
        calls.clear()
        model = clone(subclass(**quick(entry).get_params(deep=False))).fit(X, y)
        results = [use(model, method, X, y) for method in entry.methods]
        return model, results, list(calls)

    stock, *expected = action()
    with eagerly():
        ours, *found = action()
    assert_same_model(ours, stock, entry.tolerance, but=entry.differs.get("native", ()))
    assert_same(found, expected, entry.tolerance)


@supervised
def test_targets_in_nullable_categorical_and_arrow_series(entry):
    X, y = entry.data()
    text = "string", "category", "string[pyarrow]"
    numbers = "Int64", "category", "int64[pyarrow]"
    if is_classifier(entry.template):
        codes = np.unique(y, return_inverse=True)[1]
        targets = [
            *(pd.Series(y, dtype=kind) for kind in text),
            *(pd.Series(codes, dtype=kind) for kind in numbers),
        ]
        targets.append(pd.Series(codes > 0, dtype="boolean"))
    else:
        targets = [pd.Series(y, dtype=kind) for kind in ("Float64", "float64[pyarrow]")]
    targets.append(targets[0].mask(np.arange(len(y)) == 7))

    def action(which):
        model = quick(entry).fit(X, targets[which])
        return model.predict(X[:40]), model.score(X[:40], targets[which][:40])

    assert_as_stock(action, product(range(len(targets))), within(max(entry.tolerance, 1e-6)))


@entries(lambda entry: entry.name.startswith("Hist"))
def test_categories_of_a_frame_reach_the_trees(entry):
    values, y = entry.data()
    kinds = np.array(["low", "middle", "high"])[
        np.digitize(values[:, 0], np.quantile(values[:, 0], [0.3, 0.7]))
    ]
    X = samples.FORMS["pandas"](values).astype({"c1": "Float64", "c2": "float64[pyarrow]"})
    model = entry.model().fit(X.assign(c0=pd.Categorical(kinds)), y)
    kinds[:5] = "new"
    asked = X.assign(c0=pd.Categorical(kinds, ["new", "high", "middle", "low"])).mask(values > 4)
    assert_composes(entry, lambda: use(model, entry.methods[-1], asked, y))
