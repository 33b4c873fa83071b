"""The backend of a pure-Python install, with the compiled backends taken away."""

import functools
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.validation import has_fit_parameter

from sklearnex_uxl import accelerated, profile
from sklearnex_uxl.backends import installation
from sklearnex_uxl.backends.blas import blocks
from sklearnex_uxl.dispatch import registry
from sklearnex_uxl.operations.contract import NotFinite
from sklearnex_uxl.operations.kmeans import nearest_centres
from sklearnex_uxl.operations.moments import column_moments, moments, project
from tests import samples
from tests.backends.operating import operating
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.dispatch import loopback
from tests.estimators.test_every_estimator import SPOILERS, assert_fits_as_stock, use
from tests.table import ENTRIES

COMPILED_ONLY = ("sklearn.tree", "sklearn.ensemble", "sklearn.svm", "sklearn.neighbors", "sklearn.manifold")
COMPILED_NAMES = (
    *("DBSCAN", "SGD", "NMF", "Dirichlet", "Agglomerative", "MeanShift", "MiniBatch", "OPTICS", "Spectral"),
    *("Elliptic", "MinCovDet", "MLP", "Poisson", "Gamma", "Tweedie", "Huber"),
)
SERVED = [
    entry
    for entry in ENTRIES
    if not type(entry.template).__module__.startswith(COMPILED_ONLY)
    and not any(word in entry.name for word in COMPILED_NAMES)
]
every_entry = pytest.mark.parametrize("entry", SERVED, ids=lambda entry: entry.name)


@pytest.fixture(autouse=True, scope="module")
def _pure_python():
    """Blocks are small too, so that the samples take several."""
    with (
        mock.patch.object(installation, "is_pure_python", return_value=True),
        mock.patch.object(blocks, "spans", functools.partial(_short_spans, blocks.spans)),
        loopback.installed(onedal=loopback.Broken),
    ):
        yield


def _short_spans(spans, rows, width, fewest=0):
    return spans(rows, 2**30, 128)


@every_entry
@pytest.mark.parametrize("form", ["float64", "float32", "fortran", "reversed", "read_only", "weighted"])
def test_every_estimator_that_it_serves_gives_stocks_model(entry, form):
    entry = replace(entry, differs={"blas": entry.differs.get("native", ())})
    (X, y), options = entry.data(), {}
    if form == "weighted" and has_fit_parameter(entry.template, "sample_weight"):
        options = {"sample_weight": samples.weights(len(X), zeros=True)}
    tolerance = entry.single_tolerance if form == "float32" else entry.tolerance
    assert_fits_as_stock(entry, "blas", samples.FORMS.get(form, np.copy)(X), y, tolerance, **options)


@every_entry
@pytest.mark.parametrize("spoiler", ["nan", "infinity"])
def test_bad_values_get_stocks_error_and_warnings(entry, spoiler):
    X, y = entry.data()
    fitted, bad = entry.model().fit(X, y), SPOILERS[spoiler](X)
    actions = [lambda: entry.model().fit(bad, y)]
    actions += [lambda method=method: use(fitted, method, bad, y) for method in entry.methods]
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


def test_by_default_it_takes_only_what_it_does_faster_than_stock():
    X, y = samples.blobs(40_000, 25)
    with accelerated(), profile() as report:
        Ridge().fit(X, y), Ridge().fit(X[:4_000], y[:4_000]), StandardScaler().fit(X)
        KMeans(3, max_iter=1).fit(X), DecisionTreeClassifier(max_depth=1).fit(X, y)
    assert [call.backend for call in report.calls] == ["blas", "sklearn", "blas", "sklearn", "sklearn"]
    assert "stock is as fast" in report.calls[3].reason


def test_a_compiled_install_uses_it_only_by_name():
    with mock.patch.object(installation, "is_pure_python", return_value=False), loopback.installed():
        assert "blas" not in registry.serving("cpu")
        with on("blas"):
            Ridge().fit(*samples.blobs())


@pytest.mark.parametrize(("kernel", "degree"), [("rbf", 3), *(("poly", degree) for degree in (0, 1, 3, 6))])
def test_svm_predictions(kernel, degree):
    X, y = samples.blobs(spread=1)
    model = SVC(kernel=kernel, degree=degree).fit(X, y)
    expected = model.decision_function(X)
    with on("blas"):
        assert_same(model.decision_function(X), expected)


def test_searches_and_distances():
    X, y = samples.blobs(spread=1)
    searcher = KNeighborsClassifier(algorithm="brute").fit(X, y)
    actions = [lambda: searcher.kneighbors(X + 1), lambda: pairwise_distances(X, X[:50], metric="manhattan")]
    expected = [action() for action in actions]
    with on("blas"):
        assert_same([action() for action in actions], expected)


@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["lbfgs", "newton-cg"])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression(storage, solver, classes):
    X, y = samples.blobs(classes=classes, spread=1)
    # Conjugate gradients magnify rounding on the way, so it is the optimum that can be compared.
    stock = LogisticRegression(solver=solver, tol=1e-9 if solver == "newton-cg" else 1e-4).fit(
        storage(X), y, samples.weights(len(X))
    )
    with on("blas"):
        assert_same_model(clone(stock).fit(storage(X), y, samples.weights(len(X))), stock, 1e-7)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("start", ["kmeans", "random"])
def test_mixtures(kind, start):
    X = samples.blobs()[0]
    stock = GaussianMixture(3, covariance_type=kind, init_params=start, random_state=0).fit(X)
    expected = stock.predict_proba(X), stock.score_samples(X), stock.predict(X)
    with on("blas"):
        ours = clone(stock).fit(X)
        assert_same((ours.predict_proba(X), ours.score_samples(X), ours.predict(X)), expected)
    assert_same_model(ours, stock)


def test_a_diagonal_component_far_from_the_others_keeps_its_variance():
    X, labels = samples.blobs(spread=0)
    X += 1e7 * labels[:, None]
    with on("blas"):
        model = GaussianMixture(3, covariance_type="diag", reg_covar=0, random_state=0).fit(X)
        found, densities = model.predict(X), model.score_samples(X)
    assert_same(model.covariances_, np.array([X[found == each].var(axis=0) for each in range(3)]))
    own = norm.logpdf(X, model.means_[found], np.sqrt(model.covariances_[found])).sum(axis=1)
    assert_same(densities, own + np.log(model.weights_[found]))


@given(
    columns=st.integers(1, 40),
    dtype=st.sampled_from([np.float32, np.float64]),
    order=st.sampled_from("CF"),
    offset=st.sampled_from([0, 1e4]),
    weighted=st.booleans(),
)
def test_moments_are_accurate_far_from_zero_and_skip_nan(columns, dtype, order, offset, weighted):
    X = np.asarray(samples.blobs(400, columns)[0] + offset, dtype, order)
    weights, exact = samples.weights(400, zeros=True) if weighted else None, X.astype(float)
    holed = np.where(np.random.default_rng(columns).random(X.shape) < 0.002, np.nan, X).astype(dtype, order)
    with operating("blas"):
        whole, each = moments(X, None, weights, centre=True, in_double=True), column_moments(holed, weights)
    assert_same(whole.scatter / whole.weight, np.atleast_2d(np.cov(exact.T, aweights=weights, ddof=0)))
    known = np.ma.masked_invalid(holed.astype(float))
    mean = np.ma.average(known, axis=0, weights=weights).data
    variance = np.ma.average((known - mean) ** 2, axis=0, weights=weights).data
    assert_same([each.mean, each.scatter / each.weight], [mean, variance])
    assert_same([each.lowest, each.highest], [known.min(axis=0).data, known.max(axis=0).data], 0)
    np.testing.assert_array_equal(each.missing, np.isnan(holed).sum(axis=0))


@given(columns=st.integers(1, 40), clusters=st.integers(1, 70), gap=st.sampled_from([0, 1e9]))
def test_labels_are_exact_and_ties_go_to_the_first_centre(columns, clusters, gap):
    random = np.random.default_rng(columns)
    X, centres = (
        random.integers(4, size=(count, columns)) + float(gap) * random.integers(2, size=(count, 1))
        for count in (300, clusters)
    )
    with operating("blas"):
        labels = nearest_centres(X, centres)
    squares = cdist(X, centres, "sqeuclidean")
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))


def test_nan_is_found_in_a_column_that_a_projection_ignores():
    X = samples.blobs()[0]
    X[200, 0] = np.nan
    with operating("blas"), pytest.raises(NotFinite):
        project(X, None, np.array([[0.0, 1, 1, 1, 1, 1]]), None)
