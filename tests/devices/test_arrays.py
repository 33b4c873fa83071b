"""Other libraries' arrays as input: where the work runs, and where attributes and outputs end up."""

import pickle

import numpy as np
import pytest
import sklearn
from sklearn import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LinearRegression, PoissonRegressor
from sklearn.mixture import GaussianMixture
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, explain, profile
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.devices.places import STRICT, TORCH, every_place
from tests.estimators.test_every_estimator import use
from tests.samples import blobs, targets
from tests.table import ENTRIES

X, LABELS = blobs()
Y = targets(X)
# By scikit-learn's package, or by name: the estimators whose predictions the backend takes, and their fits.
QUERIES_ONLY = (
    "svm",
    "SGDClassifier",
    "SGDRegressor",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
)
WHOLLY = (
    "linear_model",
    "decomposition",
    "covariance",
    "preprocessing",
    "mixture",
    "KMeans",
    "feature_selection",
)


def among(entry, group):
    return entry.name in group or type(entry.template).__module__.split(".")[1] in group


HOST_ONLY = (
    "NMF",
    "LatentDirichletAllocation",
    "BayesianGaussianMixture",
    "EllipticEnvelope",
    "MinCovDet",
    "PoissonRegressor",
    "GammaRegressor",
    "TweedieRegressor",
    "HuberRegressor",
)
ON_DEVICE = [
    entry for entry in ENTRIES if among(entry, QUERIES_ONLY + WHOLLY) and entry.name not in HOST_ONLY
]


@every_place
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("entry", ON_DEVICE, ids=lambda entry: entry.name)
def test_the_work_runs_where_the_array_lives(place, entry, dtype):
    values, y = entry.data()
    values, tolerance = (
        values.astype(dtype),
        entry.single_tolerance if dtype == np.float32 else entry.tolerance,
    )
    stock, there = entry.model().fit(values, y), (place.array(values), place.array(y))
    by_brute_force = {"algorithm": "brute"} if entry.name.startswith("KNeighbors") else {}
    expected = [use(stock, method, values, y) for method in entry.methods]
    with eagerly("array_api", array_api_dispatch=True) as report:
        model = entry.model().set_params(**by_brute_force).fit(*there)
        found = [use(model, method, *there) for method in entry.methods]
    for result, wanted in zip(found, expected, strict=True):
        for part, wanted_part in zip(
            *((each if isinstance(each, tuple) else [each]) for each in (result, wanted)), strict=True
        ):
            numeric = isinstance(wanted_part, np.ndarray) and wanted_part.dtype.kind in "fiub"
            assert_same(place.numpy(part) if numeric else part, wanted_part, tolerance)
    calls = [call for call in report.calls if call.estimator == entry.name]
    calls = [call for call in calls if call.method != "fit" or not among(entry, QUERIES_ONLY)]
    assert {(call.backend, call.device) for call in calls} == {("array_api", place.device)}, report


@pytest.mark.parametrize(
    "entry", [each for each in ENTRIES if each.fits and each not in ON_DEVICE], ids=lambda entry: entry.name
)
def test_any_other_estimator_runs_on_a_host_copy(entry):
    values, y = entry.data()
    with eagerly():
        expected = entry.model().fit(values, y)
        assert_same_model(entry.model().fit(STRICT.array(values), STRICT.array(y)), expected)


@every_place
@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, random_state=0),
        PCA(2, svd_solver="full"),
        LinearRegression(),
        StandardScaler(),
        GaussianMixture(),
    ],
    ids=str,
)
def test_x_is_never_copied_to_the_host(place, model):
    with on("array_api"), config_context(allow_fallback_to_host=False):
        model.fit(place.array(X), place.array(Y))
        getattr(model, "transform" if hasattr(model, "transform") else "predict")(place.array(X))


def test_a_copy_to_the_host_can_be_forbidden():
    with (
        eagerly(allow_fallback_to_host=False),
        pytest.raises(RuntimeError, match="allow_fallback_to_host is off"),
    ):
        SVC().fit(STRICT.array(X), LABELS)


def test_without_dispatch_attributes_are_numpy_and_outputs_follow_the_input():
    stock = KMeans(3, random_state=0).fit(X)
    with on("array_api"):
        model = KMeans(3, random_state=0)
        labels = model.fit_predict(STRICT.array(X))
    np.testing.assert_array_equal(STRICT.numpy(labels), stock.labels_)
    assert_same_model(pickle.loads(pickle.dumps(model)), stock)


@every_place
def test_with_dispatch_attributes_stay_and_mixed_namespaces_raise(place):
    with eagerly(array_api_dispatch=True):
        model, on_host = PCA(2).fit(place.array(X)), PCA(2).fit(X)
        assert_same(place.numpy(model.components_), on_host.components_)
        for fitted, query in ((model, X), (on_host, place.array(X))):
            with pytest.raises((ValueError, TypeError), match="amespace"):
                fitted.transform(query)


def test_a_declined_call_is_left_where_stock_can_compute_it():
    with accelerated(), config_context(array_api_dispatch=True), profile() as report:
        model = PCA(2, svd_solver="full").fit(STRICT.array(X))
    assert STRICT.holds(model.components_)
    assert [call.reason for call in report.calls] == ["stock computes this where the array lives"]


@every_place
def test_with_dispatch_a_glm_is_stocks_since_its_loss_is_made_for_the_namespace(place):
    there, scores = (place.array(X), place.array(np.abs(Y))), []

    def score():
        scores.append(float(PoissonRegressor().fit(*there).score(*there)))

    with sklearn.config_context(array_api_dispatch=True):
        expected = outcome(score)
    with eagerly(array_api_dispatch=True) as report:
        assert outcome(score) == expected
    assert report.calls[0].reason == "stock computes this where the array lives"
    assert len(set(scores)) <= 1


def test_nan_on_a_device_gets_stocks_error():
    spoiled = np.where(X > 9, np.nan, X)
    expected = outcome(lambda: LinearRegression().fit(spoiled, Y))
    with eagerly() as report:
        assert outcome(lambda: LinearRegression().fit(STRICT.array(spoiled), Y)) == expected
    assert len(report.calls) == 1


def test_explain_names_the_device():
    with eagerly():
        record = explain(PCA(), STRICT.array(X))
    assert (record.backend, record.device) == ("array_api", STRICT.device)


def test_a_host_tensor_goes_to_the_host_kernels_and_gets_numpy_back_as_in_stock():
    pytest.importorskip("torch", reason="`make test-devices` installs PyTorch")
    expected = PCA(2).fit_transform(TORCH.array(X))
    with eagerly() as report:
        assert_same(PCA(2).fit_transform(TORCH.array(X)), expected)
    assert report.calls[0].backend in ("native", "onedal")


@every_place
@pytest.mark.parametrize("model", [VarianceThreshold(2.0), TruncatedSVD(2, random_state=0)], ids=str)
def test_a_transform_with_no_kernel_takes_the_array_too(place, model):
    with eagerly(array_api_dispatch=True):
        ours = clone(model)
        found = ours.inverse_transform(ours.fit_transform(place.array(X)))
    assert_same(place.numpy(found), model.inverse_transform(model.fit_transform(X)), 1e-6)
