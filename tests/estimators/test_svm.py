import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, issparse
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from tests.comparison import assert_same, assert_same_model, both_backends, declined, eagerly, on, outcome
from tests.samples import blobs, targets, weights

KINDS = [SVC, NuSVC, SVR, NuSVR]
KERNELS = ["linear", "poly", "rbf", "sigmoid"]
every_kind = pytest.mark.parametrize("kind", KINDS)
deprecated_probability = pytest.mark.filterwarnings("ignore:The `probability` parameter:FutureWarning")


def problem(kind, rows=200, columns=5, classes=3, seed=0):
    # Where classes overlap by more than nu allows, the margin is zero and the solution arbitrary.
    X, labels = blobs(rows, columns, classes, seed, spread=0.7)
    X[:, 0] += 3 * labels if kind is NuSVC else 0
    return X / 2, labels if is_classifier(kind()) else targets(X, seed=seed) / 4


def sparsely(X):
    """With empty rows, and an empty last column."""
    X = np.where(np.abs(X) > 0.5, X, 0)
    X[::17], X[:, -1] = 0, 0
    return csr_array(X)


def outputs(model, X):
    return [
        getattr(model, name)(X)
        for name in ("predict", "decision_function", "predict_proba")
        if hasattr(model, name)
    ]


def assert_as_stock(model, X, y, sample_weight=None):
    """Rounding breaks ties between steps, so two solvers agree only as far as both have converged."""
    stock = clone(model.set_params(tol=1e-7)).fit(X, y, sample_weight)
    expected, unequal = outputs(stock, X), ["n_iter_", "_num_iter"]
    if issparse(X) and not is_classifier(model):
        unequal.append("_n_support")  # stock leaves it uninitialised
    with on("native"):
        assert_same_model(model.fit(X, y, sample_weight), stock, 1e-4, but=unequal)
        assert_same(outputs(model, X), expected, 1e-4)


@given(kind=st.sampled_from([SVC, SVR]), kernel=st.sampled_from(KERNELS), seed=st.integers(0, 999))
def test_the_c_formulations_take_libsvms_own_steps(kind, kernel, seed):
    X, y = problem(kind, seed=seed)
    model = kind(kernel=kernel, shrinking=False)
    stock = clone(model).fit(X, y)
    with on("native"):
        assert_same_model(model.fit(X, y), stock)


@every_kind
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("storage", [np.asarray, sparsely])
def test_kernels(kind, kernel, storage):
    X, y = problem(kind)
    assert_as_stock(kind(kernel=kernel, gamma=0.1, coef0=0.2), storage(X), y, weights(len(y)))


@given(
    kind=st.sampled_from(KINDS),
    rows=st.integers(30, 400),
    columns=st.integers(2, 70),
    classes=st.integers(2, 5),
    scale=st.sampled_from([1e-20, 1, 1e20]),
    seed=st.integers(0, 999),
)
def test_any_shape_and_scale(kind, rows, columns, classes, scale, seed):
    X, y = problem(kind, rows, columns, classes, seed)
    assert_as_stock(kind(), X * scale, y)


@every_kind
@pytest.mark.parametrize("parameters", [{}, {"shrinking": False}, {"cache_size": 0.05}])
def test_a_long_solve_with_shrinking_or_a_small_cache(kind, parameters):
    model = kind(nu=0.3, **parameters) if kind is NuSVC else kind(C=20, **parameters)
    X, y = problem(kind, 1000, classes=2)
    stock = clone(model).fit(X, y)
    expected = outputs(stock, X)[-1]
    with on("native"):
        assert_same(outputs(model.fit(X, y), X)[-1], expected, 2e-3)
    assert np.sum(model.n_iter_) == pytest.approx(np.sum(stock.n_iter_), rel=0.2)


@pytest.mark.onedal
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("classes", [2, 4])
def test_onedals_solver_reaches_stocks_optimum(kernel, classes):
    X, y = problem(SVC, classes=classes)
    model = SVC(
        kernel=kernel, gamma=0.02, coef0=0.1, tol=1e-7, class_weight={0: 2}, decision_function_shape="ovo"
    )
    stock = clone(model).fit(X, y, weights(len(y)))
    expected = stock.decision_function(X)
    with on("onedal"):
        assert_same(model.fit(X, y, weights(len(y))).decision_function(X), expected, 1e-4)
    assert_same_model(model, stock, 1e-3, but=("n_iter_", "_num_iter"))


@both_backends
def test_far_from_zero(backend):
    X, y = problem(SVC)
    expected = SVC(gamma=0.5, tol=1e-6).fit(X, y).decision_function(X)
    with on(backend):
        assert_same(SVC(gamma=0.5, tol=1e-6).fit(X + 1e8, y).decision_function(X + 1e8), expected, 1e-4)


@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize(
    "parameters", [{"class_weight": "balanced"}, {"class_weight": {1: 5}}, {"break_ties": True}], ids=str
)
def test_class_options(kind, parameters):
    X, y = problem(kind, classes=4)
    assert_as_stock(kind(**parameters), X, np.minimum(y, 2))


@deprecated_probability
@pytest.mark.parametrize("kind", [SVC, NuSVC])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("storage", [np.asarray, sparsely])
def test_probabilities_come_from_stocks_folds(kind, classes, storage):
    X, y = problem(kind, classes=classes)
    assert_as_stock(kind(probability=True, random_state=5), storage(X), y, weights(len(y), zeros=True))


@deprecated_probability
def test_probabilities_with_a_class_of_one_row():
    X, y = problem(SVC, 40, classes=2)
    y[0] = 2
    assert_as_stock(SVC(probability=True, random_state=0), X, y)


@both_backends
@every_kind
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_model_that_stock_trained(backend, kind, kernel):
    X, y = problem(kind)
    model = kind(kernel=kernel).fit(X, y)
    expected = outputs(model, X), outputs(model, X[:1])
    with on(backend):
        assert_same((outputs(model, X), outputs(model, X[:1])), expected)


@pytest.mark.parametrize("storage", [np.asarray, sparsely])
def test_no_support_vectors(storage):
    X, y = problem(SVR)
    assert_as_stock(SVR(epsilon=100), storage(X), y)


def test_unsorted_and_very_wide_sparse_input():
    X, y = problem(SVC)
    X = sparsely(X)
    wide = csr_array((X.data, (10**6 - X.indices * 1000).astype(np.int32), X.indptr), (len(y), 10**6 + 1))
    expected = SVC(gamma=0.3).fit(wide.copy(), y).decision_function(wide.copy())
    with on("native"):
        assert_same(SVC(gamma=0.3).fit(wide.copy(), y).decision_function(wide), expected)


@every_kind
@pytest.mark.parametrize("max_iter", [0, 1, 5])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_max_iter_stops_where_stock_stops(kind, max_iter):
    X, y = problem(kind)
    ours, stock = kind(max_iter=max_iter), kind(max_iter=max_iter)
    expected = outcome(lambda: stock.fit(X, y))
    with on("native"):
        assert outcome(lambda: ours.fit(X, y)) == expected
    assert_same_model(ours, stock)


@pytest.mark.parametrize(
    ("model", "scale", "sample_weight"),
    [
        (NuSVC(nu=0.99), 1, np.linspace(0.1, 5, 200) ** 4),
        (SVC(), 1, np.zeros(200)),
        (SVC(), 1, np.ones(400)[::2]),
        (SVC(), 1, (problem(SVC)[1] == 0).astype(float)),
        (SVC(kernel="poly", gamma=1, max_iter=50), 1e150, None),
    ],
)
def test_impossible_problems_end_as_in_stock(model, scale, sample_weight):
    X, y = problem(SVC)
    expected = outcome(lambda: clone(model).fit(X * scale, y, sample_weight))
    with eagerly():
        assert outcome(lambda: clone(model).fit(X * scale, y, sample_weight)) == expected


def test_what_runs_as_stock():
    X, y = problem(SVC)
    with declined("precomputed"):
        SVC(kernel="precomputed").fit(X @ X.T, y)
    with eagerly() as report:
        OneClassSVM().fit(X).predict(X)
    assert not report.calls


@every_kind
@pytest.mark.parametrize(("value", "max_iter"), [(1e160, 100), (1, 2**31), (1, 2**70)])
def test_what_overflows_in_libsvm_gets_stocks_outcome(kind, value, max_iter):
    X, y = problem(kind)
    X[7, 1] = value
    expected = outcome(lambda: kind(gamma=0.1, max_iter=max_iter).fit(X, y))
    with eagerly() as report:
        assert outcome(lambda: kind(gamma=0.1, max_iter=max_iter).fit(X, y)) == expected
    assert report.calls[-1].backend == "sklearn"


@both_backends
@pytest.mark.parametrize("outlier", [1e9, 1e25])
def test_a_distant_support_vector_is_at_no_distance_from_itself(backend, outlier):
    X, y = problem(SVC)
    X[7, 1] = outlier
    model = SVC(gamma=0.1).fit(X, y)
    expected = model.decision_function(X)
    with eagerly(backend):
        assert_same(model.decision_function(X), expected)
