"""shap, and scikit-learn's own pictures of trees, say of an accelerated model what they say of stock's."""

import re

import numpy as np
import pytest
import shap
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from sklearn.base import is_classifier, is_regressor
from sklearn.tree import export_graphviz, export_text, plot_tree

from tests.comparison import assert_same, eagerly, on
from tests.ecosystem.models import fitted
from tests.estimators.test_awkward_input import entries
from tests.trees import members

pytestmark = pytest.mark.filterwarnings("ignore")


def _package(entry):
    return type(entry.template).__module__.split(".")[1]


def _has_trees(entry):
    return _package(entry) in ("tree", "ensemble")


def assert_explains_as_stock(entry, explain):
    ours, stock, X, y = fitted(entry)
    if entry.name == "GradientBoostingClassifier":  # shap takes it for two classes only
        stock = entry.model().fit(X, y == "elm")
        with on("native"):
            ours = entry.model().fit(X, y == "elm")
    expected = explain(stock, X)
    with eagerly() as report:
        found = explain(ours, X)
    assert_same(found, expected, max(entry.tolerance, 1e-6))
    return report


@entries(
    lambda entry: _has_trees(entry) and not entry.name.startswith(("Bagging", "AdaBoost"))
)  # it lacks these
def test_shap_on_trees(entry):
    def explain(model, X):
        explainer = shap.TreeExplainer(model)
        # It checks that its parts add up to the model's own, accelerated, prediction.
        return explainer.shap_values(X[:30], check_additivity=True), np.asarray(explainer.expected_value)

    assert_explains_as_stock(entry, explain)


@entries(lambda entry: _package(entry) == "linear_model")
def test_shap_on_linear_models(entry):
    assert_explains_as_stock(
        entry, lambda model, X: shap.LinearExplainer(model, X[:50]).shap_values(X[50:60])
    )


@entries(
    lambda entry: (
        _package(entry) in ("svm", "neighbors")
        and (is_regressor(entry.template) or is_classifier(entry.template))
        and not entry.name.startswith("Radius")  # a blend of two rows may have no neighbour
    )
)
def test_shap_on_any_prediction(entry):
    def explain(model, X):
        method = next(
            name for name in ("decision_function", "predict_proba", "predict") if hasattr(model, name)
        )
        return shap.KernelExplainer(getattr(model, method), X[:4]).shap_values(X[4:6], silent=True)

    report = assert_explains_as_stock(entry, explain)
    assert {call.backend for call in report.calls if call.estimator == entry.name} == {"native"}


@entries(lambda entry: _has_trees(entry) and entry.fits and not entry.name.startswith("Hist"))
def test_a_tree_is_printed_and_drawn(entry):
    def pictures(model):
        tree = members(model)[-1]
        drawn = plot_tree(
            tree, max_depth=2, filled=True, fontsize=8, ax=FigureCanvasAgg(Figure()).figure.subplots()
        )
        texts = (
            export_text(tree, show_weights=True),
            export_graphviz(tree),
            *(box.get_text() for box in drawn),
        )
        # Rounding decides the sign of a mean or an impurity of zero.
        return [re.sub(r"-(0\.0+\b)", r"\1", text) for text in texts]

    ours, stock, *_ = fitted(entry)
    expected = pictures(stock)
    with eagerly():
        assert pictures(ours) == expected
