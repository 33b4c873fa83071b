import logging

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.covariance import GraphicalLasso
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression, Perceptron, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.estimators.cluster.kmeans import fitting
from sklearnex_uxl.operations.contract import Declined
from tests.comparison import assert_same_model, declined, eagerly, on
from tests.samples import blobs, targets

X, LABELS = blobs()
Y = targets(X)


def test_the_default_policy_takes_only_calls_that_gain():
    large = blobs(20_000)[0]
    with accelerated(), profile() as report:
        Ridge().fit(X, Y).fit(large, targets(large))
    small, big = report.calls
    assert (small.estimator, small.method, small.backend, small.device) == ("Ridge", "fit", "sklearn", "cpu")
    assert "too small" in small.reason
    assert big.backend != "sklearn" and big.reason is None and big.seconds > 0


def test_stock_can_be_named_as_the_backend():
    with declined("backend setting", "sklearn"):
        Ridge().fit(X, Y)


def test_arguments_may_be_keywords_and_wrong_ones_get_stocks_error():
    with on("native"):
        Ridge().fit(y=Y, X=X).predict(X=X)
    with eagerly(), pytest.raises(TypeError, match=r"fit\(\) got an unexpected keyword argument 'weights'"):
        Ridge().fit(X, Y, weights=Y)
    with eagerly(), pytest.raises(ValueError, match="The 'alpha' parameter of Ridge"):
        Ridge(-1).fit(X, Y)


def test_a_late_refusal_leaves_the_estimator_and_its_generator_as_they_were(monkeypatch):
    def refuse(*_):
        raise Declined("a late refusal")

    monkeypatch.setattr(fitting, "lloyd", refuse)
    stock = KMeans(8, random_state=np.random.RandomState(0)).fit(X)
    with declined("a late refusal"):
        ours = KMeans(8, random_state=np.random.RandomState(0)).fit(X)
    assert_same_model(ours, stock)


def test_strict_raises_the_reason_but_lets_stock_report_bad_input():
    with eagerly(strict=True):
        with pytest.raises(RuntimeError, match=r"Ridge\.fit would run as stock: the sag solver"):
            Ridge(solver="sag").fit(X, Y)
        with pytest.raises(ValueError, match="contains NaN"):
            Ridge().fit(X * np.nan, Y)
        with pytest.raises(RuntimeError, match="no row with a positive weight"):
            SVC().fit(X, LABELS, sample_weight=LABELS * 1.0)


@pytest.mark.parametrize("policy", ["auto", "always"])
@pytest.mark.parametrize(
    "model",
    [
        Perceptron(),
        GaussianNB(),
        OneVsRestClassifier(GaussianNB(), n_jobs=2),
    ],
    ids=str,
)
def test_strict_passes_work_that_is_never_accelerated(model, policy):
    with accelerated(), config_context(strict=True, policy=policy):
        assert model.fit(X, LABELS).n_features_in_ == X.shape[1]


def test_a_subclass_is_accelerated_unless_it_overrides_a_step_that_would_be_skipped():
    class Plain(LinearRegression):
        pass

    class Doubled(LinearRegression):
        def _decision_function(self, X):
            return 2 * super()._decision_function(X)

    with on("native", only="Plain"):
        once = Plain().fit(X, Y).predict(X)
    with declined("Doubled overrides _decision_function"):
        np.testing.assert_allclose(Doubled().fit(X, Y).predict(X), 2 * once)


def test_each_call_is_logged(caplog):
    with caplog.at_level(logging.INFO, "sklearnex_uxl"), eagerly("native"):
        Ridge().fit(X, Y).set_params(solver="svd").fit(X, Y)
    assert caplog.messages == [
        "Ridge.fit: native (cpu)",
        "Ridge.fit: stock, because the svd solver is not supported",
    ]


def test_explain_gives_reasons():
    assert "too small" in explain(PCA(), X).reason
    assert explain(PCA(), X, method="get_params").reason == "PCA.get_params is not accelerated"
    assert explain(GraphicalLasso(), X).reason == "GraphicalLasso.fit is not accelerated"
    with pytest.raises(ValueError, match="valid methods are: fit, fit_transform"):
        explain(PCA(), X, method="fly")
    with pytest.raises(TypeError, match="not a class"):
        explain(PCA, X)
