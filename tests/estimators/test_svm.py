import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array, issparse
from sklearn.base import clone, is_classifier
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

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
    """The solver takes libsvm's own steps, so even `n_iter_` agrees."""
    stock = clone(model).fit(X, y, sample_weight)
    expected = outputs(stock, X[:100])
    unequal = ["_n_support"] if issparse(X) and not is_classifier(model) else []  # stock leaves it unset
    with on("native"):
        assert_same_model(model.fit(X, y, sample_weight), stock, 1e-7, but=unequal)
        assert_same(outputs(model, X[:100]), expected, 1e-7)


TIED = {
    "dummies": lambda random, rows: np.eye(4)[random.integers(4, size=(rows, 4))].reshape(rows, -1),
    "counts": lambda random, rows: random.poisson(1, (rows, 6)).astype(float),
    "duplicates": lambda random, rows: random.normal(size=(rows // 5, 40))[
        random.integers(rows // 5, size=rows)
    ],
    "sentinels": lambda random, rows: np.where(
        random.random((rows, 5)) < 0.05, -999, random.random((rows, 5))
    ),
}


def tied_problem(kind, table, rows, classes=2, seed=0):
    """Classes of equal size, or ratings."""
    X = TIED[table](np.random.default_rng(seed), rows)
    scores = targets(X, seed=seed)
    ranks = np.argsort(np.argsort(scores)) * (classes if is_classifier(kind()) else 5) // rows
    return X, ranks


@given(
    kind=st.sampled_from(KINDS),
    kernel=st.sampled_from(KERNELS),
    table=st.sampled_from(list(TIED)),
    classes=st.sampled_from([2, 3, 25]),
    storage=st.sampled_from([np.asarray, csr_array]),
    weighted=st.booleans(),
    seed=st.integers(0, 999),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_ties_between_steps_are_settled_as_in_libsvm(kind, kernel, table, classes, storage, weighted, seed):
    X, y = tied_problem(kind, table, 200, classes, seed)
    arguments = storage(X), y, weights(200) if weighted else None
    ours, stock = kind(kernel=kernel, max_iter=3000), kind(kernel=kernel, max_iter=3000)
    error, _ = expected = outcome(lambda: stock.fit(*arguments))
    with eagerly("native") if error else on("native"):
        assert outcome(lambda: ours.fit(*arguments)) == expected
    if not error:
        assert_same_model(ours, stock, but=["_n_support"])


@pytest.mark.parametrize("columns", [5, 20])
@pytest.mark.parametrize("storage", [np.asarray, csr_array])
def test_kernel_values_round_to_libsvms_floats(columns, storage):
    """This far from zero, some of libsvm's values round to another float than the true ones do."""
    X, y = problem(SVR, 600, columns)
    X, model = storage(X + 100), SVR(gamma=1 / columns, epsilon=0.01)
    stock = clone(model).fit(X, y)
    with on("native"):
        assert_same(model.fit(X, y).dual_coef_, stock.dual_coef_, 0)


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
    model = kind(nu=0.3, **parameters) if kind is NuSVC else kind(C=10.1, **parameters)
    assert_as_stock(model, *tied_problem(kind, "counts", 900))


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


@deprecated_probability
@pytest.mark.parametrize("storage", [np.asarray, sparsely])
@pytest.mark.parametrize("sizes", [[3] * 50, [300, 2, 1, 5, 70, 3, 3], [90, 100, 110]], ids=len)
@pytest.mark.parametrize("columns", [4, 40])
def test_probabilities_for_classes_of_any_sizes(storage, sizes, columns):
    y = np.random.default_rng(0).permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = blobs(len(y), columns, 1)[0] + blobs(len(sizes), columns, 1, seed=1)[0][y]
    assert_as_stock(
        SVC(probability=True, class_weight="balanced", random_state=3), storage(X), y, weights(len(y))
    )


@deprecated_probability
def test_a_fold_in_which_nu_is_infeasible_leaves_the_prior_odds():
    X, y = problem(NuSVC, 60, classes=20)
    assert_as_stock(model := NuSVC(nu=0.8, probability=True, random_state=0), X, y)
    assert (model._probA == 0).any()


@deprecated_probability
@pytest.mark.parametrize("rows", [4, 40])
def test_a_fold_that_runs_out_of_steps_warns(rows):
    X, y = problem(SVC, rows, classes=2)
    for max_iter in SVC().fit(X, y).n_iter_[0] + np.arange(3):
        model = SVC(probability=True, max_iter=max_iter, random_state=1)
        expected = outcome(lambda model=model: clone(model).fit(X, y))
        with on("native"):
            assert outcome(lambda model=model: model.fit(X, y)) == expected


@deprecated_probability
@pytest.mark.onedal
def test_probabilities_on_onedal():
    X, y = problem(SVC)
    model = SVC(probability=True, tol=1e-7, random_state=0)
    expected = clone(model).fit(X, y).predict_proba(X)
    with on("onedal"):
        assert_same(model.fit(X, y).predict_proba(X), expected, 1e-4)


@pytest.mark.onedal
def test_onedal_leaves_many_small_classes_alone():
    X, y = problem(SVC, classes=40)
    with declined("many and small", "onedal"):
        model = SVC().fit(X, y)
    with declined("many small classes", "onedal"):
        model.predict(X)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("storage", [np.asarray, csr_array])
@pytest.mark.parametrize("classes", [2, 40])
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_a_row_as_near_to_two_classes_gets_libsvms_vote_in_any_batch(kernel, storage, classes):
    X = storage(TIED["dummies"](np.random.default_rng(0), 150) / 3)
    model = SVC(kernel=kernel, decision_function_shape="ovo").fit(X[:classes], np.arange(classes))
    labels, values = outputs(model, X)
    assert (np.abs(values) < 1e-15).any()
    with on("native"):
        assert_same(np.sign(model.decision_function(X)), np.sign(values))
        assert_same(model.predict(X), labels)
        assert_same(np.concatenate([model.predict(X[row : row + 3]) for row in range(0, 150, 3)]), labels)


@deprecated_probability
def test_many_classes_need_no_value_for_every_pair_of_every_row():
    X, y = problem(SVC, 540, classes=270)
    with on("native"):
        model = SVC(probability=True, random_state=0).fit(X, y)
    expected = model.predict(X[:43]), model.predict_proba(X[:43])
    with on("native"):
        assert_same((model.predict(X[:43]), model.predict_proba(X[:43])), expected)
        tracemalloc.start()
        try:
            model.predict(X), model.predict_proba(X[:100])
            assert tracemalloc.get_traced_memory()[1] < 4 * model.intercept_.nbytes
        finally:
            tracemalloc.stop()


def test_sparse_rows_far_from_zero_lose_no_digits():
    X, y = problem(SVC)
    model, offset = SVC(gamma=0.5).fit(csr_array(X), y), [1e8, 0, 0, 0, 0]
    model.support_vectors_ = csr_array(model.support_vectors_.toarray() + offset)
    expected = outputs(model, csr_array(X + offset))
    with on("native"):
        assert_same(outputs(model, csr_array(X + offset)), expected)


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
