import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import OPTICS
from sklearn.manifold import Isomap
from sklearn.metrics.pairwise import cosine_distances
from sklearn.neighbors import (
    KDTree,
    KNeighborsClassifier,
    KNeighborsRegressor,
    LocalOutlierFactor,
    NearestNeighbors,
    RadiusNeighborsClassifier,
    kneighbors_graph,
)
from threadpoolctl import threadpool_limits

from sklearnex_uxl.operations import neighbours as operations
from tests import samples
from tests.comparison import assert_same, both_backends, declined, eagerly, on, outcome
from tests.points import KINDS, ORDERS, hard_points, points, true_distances

every_algorithm = pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "brute"])


def assert_nearest(found, truth, k, by_stock=None):
    """A query with a tie may have the very answer that is given `by_stock`, which rounds to float32."""
    distances, indices = found
    assert (np.diff(np.sort(indices)) > 0).all()
    if by_stock is not None:
        own = ((distances != by_stock[0]) & (distances > 0) | (indices != by_stock[1])).any(axis=1)
        distances, indices, truth = distances[own], indices[own], truth[own]
    np.testing.assert_allclose(distances, np.sort(truth)[:, :k], rtol=1e-13)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), rtol=1e-13)


def in_single_precision(model, queries):
    """Stock's answer, where it rounds its distances to float32."""
    rounds = model._fit_X.dtype == np.float32 and model._fit_method == "brute"
    return model.kneighbors(queries) if rounds else None


def assert_same_lists(ours, stock, tolerance=1e-12):
    assert (ours.dtype, ours.shape) == (stock.dtype, stock.shape)
    assert_same(list(ours), list(stock), tolerance)


@every_algorithm
@given(hard_points((1, 40)), st.sampled_from(ORDERS), st.floats(0, 1), st.integers(1, 10))
def test_nearest_rows_are_the_true_ones(algorithm, X, p, share, count):
    queries, X = X[: count**2 % len(X) + 1], X[2:]
    k = 1 + int(share**3 * (len(X) - 2))
    model = NearestNeighbors(n_neighbors=k, algorithm=algorithm, p=p, leaf_size=count**2).fit(X)
    with on("native"):
        found, among_themselves = model.kneighbors(queries), model.kneighbors()
    assert_nearest(found, true_distances(queries, X, p), k, in_single_precision(model, queries))
    others = true_distances(X, X, p) + np.diag(np.full(len(X), np.inf))
    assert_nearest(among_themselves, others, k, in_single_precision(model, None))


@both_backends
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "huge"])
def test_brute_force_is_exact_where_a_product_is_not(backend, dtype, kind):
    X = points(kind, 1_500, 35, dtype)
    model, truth = NearestNeighbors().fit(X[60:]), true_distances(X[:90], X[60:], 2)
    with on(backend):
        found = model.kneighbors(X[:90])
    assert_nearest(found, truth, 5, in_single_precision(model, X[:90]) if kind == "tenths" else None)
    if kind in ("integers", "duplicates", "constant"):
        np.testing.assert_array_equal(found[1], model.kneighbors(X[:90])[1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("columns", [3, 35, 600])
@pytest.mark.parametrize("kind", KINDS)
def test_manhattan_brute_force_is_exact_where_a_sum_of_minima_is_not(kind, columns, dtype):
    X = points(kind, 1_000, columns, dtype)
    model = NearestNeighbors(p=1, algorithm="brute").fit(X[60:])
    truth = true_distances(X[:90], X[60:], 1)
    radius, stock, rounded = (
        np.sort(truth[0])[20],
        model.kneighbors(X[:90]),
        in_single_precision(model, X[:90]),
    )
    with on("native"):
        found = model.kneighbors(X[:90])
        model.fit(X[60:].astype(float))
        within = model.radius_neighbors(X[:90].astype(float), radius, return_distance=False)
    assert_nearest(found, truth, 5, rounded)
    if kind in ("integers", "large_integers", "tenths", "duplicates", "constant"):
        np.testing.assert_array_equal(found[1], stock[1])
    assert_same_lists(within, model.radius_neighbors(X[:90].astype(float), radius, return_distance=False), 0)


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("columns", [16, 43, 300])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "tenths"])
def test_a_few_queries_get_the_answers_of_a_large_batch(kind, columns, dtype, p):
    """Among tenths, stock's own rounding settles the ties, and that differs by batch."""
    X = points(kind, 1_500, columns, dtype)
    model, queries = NearestNeighbors(p=p, algorithm="brute").fit(X[3:]), X[:40]
    with on("native"):
        distances, indices = model.kneighbors(queries)
        within = model.radius_neighbors(queries, distances[0, -1])
        for few in slice(1), slice(1, 5):
            assert_same(model.kneighbors(queries[few]), (distances[few], indices[few]), 0)
            for part, whole in zip(
                model.radius_neighbors(queries[few], distances[0, -1]), within, strict=True
            ):
                assert [each.tolist() for each in part] == [each.tolist() for each in whole[few]]
    assert_nearest((distances, indices), true_distances(queries, X[3:], p), 5)


@pytest.mark.parametrize(("p", "gap"), [(2, 1e9), (1, 1e9), (1, 1e15)])
def test_brute_force_is_exact_where_even_float64_screening_is_not(p, gap):
    X = points("normal", 3_000, 20) + gap * (np.arange(3_000) % 2)[:, None]
    with on("native"):
        found = NearestNeighbors(p=p, n_jobs=1).fit(X).kneighbors(X[:300])
    assert_nearest(found, true_distances(X[:300], X, p), 5)


@pytest.mark.parametrize(("kind", "columns"), [("tenths", 4), ("offset", 30)])
def test_an_answer_depends_on_neither_batch_nor_threads(kind, columns):
    X = points(kind, 20_000, columns)
    with on("native"):
        model = NearestNeighbors().fit(X)
        together = model.kneighbors(X[:300])
        with threadpool_limits(1):
            assert_same(NearestNeighbors().fit(X).kneighbors(X[:300]), together, 0)
        for rows in (slice(7, 8), slice(20, 29)):
            assert_same(model.kneighbors(X[rows]), (together[0][rows], together[1][rows]), 0)


@given(hard_points((1, 15)), st.sampled_from(ORDERS), st.integers(1, 50))
def test_the_tree_is_the_one_that_stock_builds(X, p, leaf_size):
    model = NearestNeighbors(algorithm="kd_tree", p=p, leaf_size=leaf_size)
    stock = clone(model).fit(X)._tree
    with on("native"):
        ours = pickle.loads(pickle.dumps(model.fit(X)))._tree
    assert type(ours) is KDTree
    (*mine, metric, _), (*theirs, stock_metric, _) = ours.__getstate__(), stock.__getstate__()
    assert (type(metric), metric.__getstate__()[0]) == (type(stock_metric), stock_metric.__getstate__()[0])
    for field in theirs[2].dtype.names:
        assert_same(mine[2][field], theirs[2][field], 1e-12, field)
    assert_same([mine[0], *mine[3:]], [theirs[0], *theirs[3:]], 0)
    for start, end, *_ in theirs[2]:
        assert set(mine[1][start:end]) == set(theirs[1][start:end])


@pytest.mark.parametrize("p", [2, 1, np.inf])
def test_in_a_kd_tree_the_same_rows_win_ties_as_in_stock(p):
    X = points("integers", 3_000, 5)
    model = NearestNeighbors(n_neighbors=9, p=p).fit(X[500:])
    stock = model.kneighbors(X[:500], return_distance=False)
    with on("native"):
        assert_same(model.kneighbors(X[:500], return_distance=False), stock)


@settings(max_examples=60)
@given(
    hard_points((1, 9), rows=(130, 2_500), dtypes=[np.float64]),
    st.sampled_from([2, 1, np.inf]),
    st.sampled_from([1, 2, 7, 8, 22, 23, 24, 47, 48, 95, 96, 130]),
    st.sampled_from([1, 3, 30, 100, 3_000]),
)
def test_a_batch_finds_stocks_rows_at_any_depth_of_tree_and_length_of_list(X, p, k, leaf_size):
    model = NearestNeighbors(n_neighbors=k, p=p, algorithm="kd_tree", leaf_size=leaf_size).fit(X)
    queries = np.vstack([X[::8], X[1::8] / 2])
    stock = model.kneighbors(queries)
    with on("native"):
        distances, indices = model.kneighbors(queries)
    assert_same(distances, stock[0], 1e-14)
    assert_same(indices, stock[1])


@given(hard_points((1, 6)), st.sampled_from([2, 1, np.inf, 1.5]), st.floats(0, 1), st.booleans())
def test_radius_lists_in_a_tree_are_stocks_at_the_boundary_too(X, p, share, own):
    radius = np.quantile(true_distances(X[:1], X, p), share, method="lower")
    model, queries = NearestNeighbors(radius=radius, p=p, algorithm="kd_tree").fit(X), None if own else X[:9]
    stock = model.radius_neighbors(queries)
    with on("native"):
        ours = *model.radius_neighbors(queries), model.radius_neighbors(queries, return_distance=False)
    for mine, theirs in zip(ours, (*stock, stock[1]), strict=True):
        assert_same_lists(mine, theirs)


@pytest.mark.parametrize("algorithm", ["ball_tree", "brute"])
@given(hard_points((1, 40), dtypes=[np.float64]), st.sampled_from(ORDERS), st.floats(0, 1))
def test_sorted_radius_lists_are_the_true_ones(algorithm, X, p, share):
    truth = true_distances(X[:20], X, p)
    radius = np.quantile(truth, share, method="lower") * (1 + 1e-10)
    model = NearestNeighbors(radius=radius, p=p, algorithm=algorithm).fit(X)
    with on("native"):
        found = model.radius_neighbors(X[:20], sort_results=True)
    for distances, indices, row in zip(*found, truth, strict=True):
        np.testing.assert_array_equal(np.sort(indices), np.flatnonzero(row <= radius))
        np.testing.assert_allclose(distances, row[indices], rtol=1e-13)
        assert (np.diff(distances) >= 0).all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("square", [0, 5, 6, 7, 8, 9])
def test_brute_force_rounds_the_radius_as_stock_does(dtype, square):
    X = (points("integers", 200, 20) > 1).astype(dtype)
    model = NearestNeighbors(radius=square**0.5).fit(X)
    stock = model.radius_neighbors(return_distance=False)
    with on("native"):
        assert_same_lists(model.radius_neighbors(return_distance=False), stock)


@both_backends
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_cosine_with_rows_of_zeros(backend, dtype):
    X = points("normal", 300, 6, dtype)
    X[[3, 100, 101]] = 0
    model, truth = (
        NearestNeighbors(metric="cosine").fit(X[50:]),
        cosine_distances(X[:60].astype(float), X[50:]),
    )
    stock = model.kneighbors(X[:60], 120)
    with on(backend):
        distances, indices = model.kneighbors(X[:60], 120)
    assert_same(distances, stock[0], 1e-6)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), atol=2e-7)


def test_a_cosine_radius_of_one_takes_in_orthogonal_rows():
    X = np.eye(9)[np.arange(60) % 9] + np.eye(9)[np.arange(60) % 7] * 3 - np.eye(9)[np.arange(60) % 2] / 2
    model = NearestNeighbors(metric="cosine").fit(X)
    with on("native"):
        distances, indices = model.radius_neighbors(X[:30])
    for row in range(30):
        np.testing.assert_array_equal(indices[row], np.flatnonzero(X @ X[row] >= 0))
        np.testing.assert_allclose(distances[row], cosine_distances(X)[row, indices[row]], atol=1e-14)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("reductions", [True, False])
@pytest.mark.parametrize(("fitted", "asked"), [("f4", "f4"), ("f4", "f8"), ("i8", "f4"), ("i2", "i2")])
def test_distances_have_stocks_dtype(metric, reductions, fitted, asked):
    X = points("normal", 100, 20) * 1000
    model, queries = NearestNeighbors(metric=metric).fit(X[9:].astype(fitted)), X[:9].astype(asked)
    with config_context(enable_cython_pairwise_dist=reductions):
        stock = model.kneighbors(queries), model.radius_neighbors(queries, 1e9)[0][0]
        with on("native"):
            assert_same((model.kneighbors(queries), model.radius_neighbors(queries, 1e9)[0][0]), stock, 1e-5)


@pytest.mark.parametrize("columns", [5, 20])
@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("metric", ["minkowski", "manhattan", "chebyshev", "cosine"])
@pytest.mark.parametrize("outputs", [1, 2])
def test_predictions(columns, weights, metric, outputs):
    X, labels = samples.blobs(200, columns, spread=0.3)
    y = labels if outputs == 1 else np.c_[labels, labels[::-1]]
    for kind, methods in (
        (KNeighborsClassifier, ("predict", "predict_proba")),
        (KNeighborsRegressor, ("predict",)),
    ):
        model = kind(4, weights=weights, metric=metric)
        stock = clone(model).fit(X[40:], y[40:])
        cases = [(method, queries) for method in methods for queries in (X[:40], None)]
        expected = [getattr(stock, method)(queries) for method, queries in cases]
        with on("native"):
            model.fit(X[40:], y[40:])
            assert_same([getattr(model, method)(queries) for method, queries in cases], expected)


@given(st.integers(1, 12), st.integers(2, 9), st.integers(0, 99))
def test_a_tied_vote_goes_to_stocks_class(k, classes, seed):
    X, y = points("normal", 200, 3, seed=seed), np.random.default_rng(seed).integers(classes, size=150)
    model = KNeighborsClassifier(k).fit(X[:150], np.array(list("zyxwvutsr"))[y])
    stock = model.predict(X[150:])
    with on("native"):
        assert_same(model.predict(X[150:]), stock)


@pytest.mark.parametrize("outlier_label", [None, 1, 7, "most_frequent"])
@pytest.mark.parametrize("radius", [24.0, 99.0])
def test_brute_force_radius_votes_and_their_outliers(outlier_label, radius):
    X, y = samples.blobs(200, 20, spread=0.3)
    model = RadiusNeighborsClassifier(radius, p=1, outlier_label=outlier_label).fit(X[40:], y[40:])
    results = []
    expected = outcome(lambda: results.append(model.predict_proba(X[:40])))
    with eagerly() as report:
        assert outcome(lambda: results.append(model.predict_proba(X[:40]))) == expected
    if expected[0] is None:
        assert_same(*results)
        assert report.calls[0].backend == "native"


@both_backends
def test_outlier_factors_in_many_dimensions(backend):
    X = points("normal", 300, 20)
    stock = LocalOutlierFactor().fit(X)
    with on(backend):
        assert_same(LocalOutlierFactor().fit(X), stock)


@every_algorithm
def test_parameters_set_after_fit_act_as_in_stock(algorithm):
    X, y = samples.blobs(spread=0.3)
    model = KNeighborsClassifier(algorithm=algorithm).fit(X[30:], y[30:])
    for change in ({"n_neighbors": 9}, {"p": 1}, {"weights": "distance"}, {"algorithm": "auto"}):
        stock = model.set_params(**change).predict_proba(X[:30])
        with on("native"):
            assert_same(model.predict_proba(X[:30]), stock)


def test_a_tree_given_to_fit_keeps_its_own_metric():
    X = points("normal", 200, 3)
    model = NearestNeighbors().fit(KDTree(X, metric="chebyshev"))
    stock = model.kneighbors()
    with on("native"):
        assert_same(model.kneighbors(), stock)


@every_algorithm
def test_bad_arguments_get_stocks_error(algorithm):
    X = points("normal", 40, 3)
    model = NearestNeighbors(algorithm=algorithm).fit(X)
    actions = [lambda k=k, Q=Q: model.kneighbors(Q, k) for k in (0, -1, 2.0, "2", 40, 41) for Q in (X, None)]
    actions += [lambda r=r: model.radius_neighbors(X, r) for r in (-1, np.nan, np.inf, "1")]
    actions += [
        lambda: model.radius_neighbors(X, return_distance=False, sort_results=True),
        lambda: model.kneighbors(X * 1e200),
        lambda: clone(model).set_params(n_neighbors=None).fit(X).kneighbors(),
        lambda: clone(model).set_params(metric="cosine").fit(X),
        lambda: clone(model).set_params(metric_params={"p": 3}).fit(X),
        lambda: KNeighborsRegressor(algorithm=algorithm).fit(X, np.where(X[:, 0] > 1, np.nan, 0)),
        lambda: KNeighborsClassifier(algorithm=algorithm).fit(X, X[:, 0]),
        lambda: KNeighborsClassifier(algorithm=algorithm).fit(X, X[:, :1] > 0),
    ]
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


@pytest.mark.parametrize(
    ("parameters", "form", "reason"),
    [
        ({"metric_params": {"w": np.arange(1.0, 4)}}, np.asarray, "metric"),
        ({"metric": "canberra"}, np.asarray, "metric"),
        ({"metric": lambda a, b: abs(a - b).sum(), "algorithm": "brute"}, np.asarray, "metric"),
        ({}, csr_array, "sparse"),
    ],
)
def test_what_runs_as_stock(parameters, form, reason):
    X = points("normal", 40, 3)
    stock = NearestNeighbors(**parameters).fit(form(X)).kneighbors(X)
    with declined(reason):
        assert_same(NearestNeighbors(**parameters).fit(form(X)).kneighbors(X), stock)


def test_a_subclass_that_searches_its_own_way_is_obeyed():
    class Furthest(KNeighborsRegressor):
        def kneighbors(self, X=None, n_neighbors=None, return_distance=True):
            return super().kneighbors(X, self.n_samples_fit_, return_distance)[:, -1:]

    X = points("normal", 50, 3)
    stock = Furthest().fit(X, X[:, 0]).predict(X)
    with on("native"):
        assert_same(Furthest().fit(X, X[:, 0]).predict(X), stock)


def test_relatives_that_search_through_nearest_neighbors():
    X = points("normal", 60, 3)

    def results():
        graph = kneighbors_graph(X, 4, mode="distance")
        return graph, Isomap(n_neighbors=8).fit(X).dist_matrix_, OPTICS().fit(X).reachability_

    stock = results()
    with on("native", only="NearestNeighbors"):
        assert_same(results(), stock)


@pytest.mark.parametrize(("rows", "rank", "builds"), [(900, 2, 0), (6_000, 24, 0), (6_000, 2, 1)])
def test_a_wide_ball_tree_is_left_for_brute_force_unless_it_prunes(monkeypatch, rows, rank, builds):
    random = np.random.default_rng(0)
    X = random.normal(size=(rows + 400, rank)) @ random.normal(size=(rank, 24)) + 1e4
    model = NearestNeighbors(algorithm="ball_tree").fit(X[400:])
    stock, built, build = model.kneighbors(X[:400]), [], operations.build_tree
    monkeypatch.setattr(operations, "build_tree", lambda *arguments: built.append(1) or build(*arguments))
    with on("native"):
        assert_same(model.kneighbors(X[:400]), stock, 1e-13)
    assert len(built) == builds
