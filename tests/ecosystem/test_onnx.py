"""skl2onnx converts accelerated models while the patch is on, and onnxruntime then predicts as they do."""

import copy

import numpy as np
import onnxruntime
import pytest
from onnx.numpy_helper import to_array
from skl2onnx import supported_converters, to_onnx
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests import samples
from tests.comparison import assert_same, eagerly, on
from tests.ecosystem.models import fitted
from tests.estimators.test_awkward_input import entries
from tests.estimators.test_every_estimator import every_backend

pytestmark = pytest.mark.filterwarnings("ignore")

# Also unpatched, and on scikit-learn 1.7 as on 1.9, skl2onnx 1.20 gets these wrong: onnxruntime 1.32 refuses
# the radius models' index of -1, and a regression weighted by distance gives other values.
MISCONVERTED = ("RadiusNeighborsClassifier", "RadiusNeighborsRegressor", "KNeighborsRegressor")
# It takes only integer labels for a GaussianProcessClassifier.
_CONVERTED = set(supported_converters(from_sklearn=True)) - {*MISCONVERTED, "GaussianProcessClassifier"}


def converted(model, X):
    has_probabilities = is_classifier(model) and type(model).__name__ not in ("RidgeClassifier", "LinearSVC")
    options = {"zipmap": False} if has_probabilities else None
    return to_onnx(model, X[:1], "model", options=options, target_opset={"": 18, "ai.onnx.ml": 3})


def in_onnxruntime(model, X):
    return onnxruntime.InferenceSession(converted(model, X).SerializeToString()).run(None, {"X": X})


def assert_predicts(outputs, model, X):
    method = next(name for name in ("predict", "transform", "kneighbors") if hasattr(model, name))
    expected = getattr(model, method)(X)
    expected = expected[1] if method == "kneighbors" else expected
    expected = expected.toarray() if hasattr(expected, "toarray") else expected
    found = outputs[0].reshape(expected.shape)
    if expected.dtype.kind == "f":
        assert_same(found.astype(float), expected.astype(float), 1e-3)
    else:
        np.testing.assert_array_equal(found, expected)
    if hasattr(model, "predict_proba"):
        np.testing.assert_allclose(outputs[1], model.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize(
    ("entry", "backend"), [case for case in every_backend.args[1] if case.values[0].name in _CONVERTED]
)
def test_a_converted_model_predicts_as_stocks_does(entry, backend):
    ours, stock, X, _ = fitted(entry, backend)
    if entry.name == "NearestNeighbors":  # skl2onnx takes a count of neighbours or a radius, and not both
        ours, stock = (copy.copy(model).set_params(radius=None) for model in (ours, stock))
    X = X[:40].astype(np.float32) + np.float32(0.01)
    expected = in_onnxruntime(stock, X)
    with eagerly():
        found = in_onnxruntime(ours, X)
        assert_predicts(found, ours, X.astype(np.float64))
    assert_same(found, expected, entry.single_tolerance)


@entries(lambda entry: entry.name in MISCONVERTED)
def test_a_model_that_skl2onnx_gets_wrong_has_stocks_graph(entry):
    ours, stock, X, _ = fitted(entry)

    def contents(model):
        """Less the names, which skl2onnx numbers afresh each time."""
        graph = converted(model, X.astype(np.float32)).graph
        return [node.op_type for node in graph.node], [to_array(each) for each in graph.initializer]

    expected = contents(stock)
    with eagerly():
        assert_same(contents(ours), expected, 0)


@pytest.mark.parametrize("last", [LogisticRegression(), KNeighborsRegressor()], ids=repr)
def test_a_pipeline(last):
    X, y = samples.blobs()
    X = X.astype(np.float32)
    with on("native"):
        model = make_pipeline(StandardScaler(), PCA(4), last).fit(X, y if is_classifier(last) else X[:, 0])
        assert_predicts(in_onnxruntime(model, X), model, X)
