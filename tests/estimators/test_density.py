import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.cluster import DBSCAN, HDBSCAN, dbscan
from sklearn.metrics import pairwise_distances

from tests import samples
from tests.comparison import assert_same, assert_same_model, declined, eagerly, on, outcome
from tests.points import ORDERS, hard_points, points, tied_rows, true_distances

WEIGHTS = {
    "none": lambda random, rows: None,
    "halves": lambda random, rows: random.integers(0, 4, rows) / 2,
    "tenths": lambda random, rows: random.integers(1, 9, rows) / 10,
    "single": lambda random, rows: np.float32(random.integers(1, 9, rows) / 10),
    "signed": lambda random, rows: random.integers(-3, 9, rows) / 5,
}
any_weights = st.sampled_from(list(WEIGHTS))


def assert_fits_as_stock(model, X, tolerance=0, **arguments):
    stock = clone(model).fit(X, **arguments)
    with on("native"):
        assert_same_model(model.fit(X, **arguments), stock, tolerance)
    return stock


def of_order(p):
    return {"metric": "chebyshev"} if p == np.inf else {"metric": "minkowski", "p": p}


def a_distance(X, p, share):
    """One of the shorter distances between rows, so that some rows are exactly this far apart."""
    distances = true_distances(X[:20], X, p)
    return np.quantile(distances[distances > 0], share, method="lower") if distances.any() else 1.0


@given(
    hard_points((1, 6)),
    st.sampled_from([2, 1, np.inf, 1.5]),
    st.floats(0, 0.2),
    st.integers(1, 12),
    any_weights,
)
def test_dbscan_in_a_tree_is_stocks(X, p, share, min_samples, weights):
    model = DBSCAN(a_distance(X, p, share), min_samples=min_samples, leaf_size=10, **of_order(p))
    assert_fits_as_stock(model, X, sample_weight=WEIGHTS[weights](np.random.default_rng(0), len(X)))


@given(
    hard_points((16, 40), (12, 900), [np.float64]),
    st.sampled_from(ORDERS),
    st.floats(0, 0.02),
    st.integers(1, 12),
    any_weights,
)
def test_dbscan_by_brute_force_is_stocks_on_exact_distances(X, p, share, min_samples, weights):
    model = DBSCAN(a_distance(X, p, share) * (1 + 1e-10), min_samples=min_samples, **of_order(p))
    weights = WEIGHTS[weights](np.random.default_rng(0), len(X))
    stock = clone(model).set_params(metric="precomputed").fit(true_distances(X, X, p), sample_weight=weights)
    with on("native"):
        model.fit(X, sample_weight=weights)
    assert_same((model.labels_, model.core_sample_indices_), (stock.labels_, stock.core_sample_indices_))


@pytest.mark.parametrize("algorithm", ["kd_tree", "ball_tree", "brute"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
@pytest.mark.parametrize(("eps", "min_samples"), [(1, 4), (2**0.5, 6), (2, 9)])
def test_dbscan_with_rows_exactly_eps_apart(algorithm, dtype, eps, min_samples):
    X = np.random.default_rng(0).integers(0, 60, (2_000, 2)).astype(dtype)
    assert (
        assert_fits_as_stock(DBSCAN(eps, min_samples=min_samples, algorithm=algorithm), X).labels_.max() > 5
    )


def test_dbscan_sums_weights_in_stocks_order():
    X, weights = points("tenths", 2_000, 2), np.random.default_rng(0).integers(1, 4, 2_000) / 10
    stock = assert_fits_as_stock(DBSCAN(0.01, min_samples=3), X, sample_weight=weights)
    assert 0 < len(stock.core_sample_indices_) < len(X)


def test_dbscan_on_float32_map_coordinates():
    X = np.float32(np.random.default_rng(0).random((3_000, 2)) / 10 + [48.8, -122.3])
    assert assert_fits_as_stock(DBSCAN(0.002), X).labels_.max() > 100


@pytest.mark.parametrize("columns", [2, 20])
def test_dbscan_when_every_row_is_every_rows_neighbour(columns):
    X = points("normal", 200_000 // columns**2 * 4, columns)
    with on("native"):
        model = DBSCAN(100.0, min_samples=len(X)).fit(X)
    assert not model.labels_.any()
    assert len(model.core_sample_indices_) == len(X)


@pytest.mark.parametrize(("columns", "eps"), [(3, 0.004), (20, 0.04)])
def test_dbscan_cosine(columns, eps):
    X = samples.blobs(600, columns)[0]
    assert assert_fits_as_stock(DBSCAN(eps, metric="cosine"), X).labels_.max() > 0


def test_the_dbscan_function_is_covered():
    X = samples.blobs()[0]
    stock = dbscan(X, 2.5)
    with on("native"):
        assert_same(dbscan(X, 2.5), stock)


@given(
    hard_points((1, 24), dtypes=[np.float64]),
    st.sampled_from(["euclidean", "manhattan", "chebyshev"]),
    st.integers(1, 12),
    st.sampled_from([1.0, 0.3, 2.0]),
)
def test_hdbscan_has_stocks_very_tree_ties_included(X, metric, min_samples, alpha):
    assert_fits_as_stock(HDBSCAN(min_samples=min_samples, metric=metric, alpha=alpha, copy=True), X)


@pytest.mark.parametrize(("rows", "columns"), [(3_000, 2), (1_200, 90)])
def test_hdbscan_on_many_separate_clusters(rows, columns):
    X = samples.blobs(rows, columns, classes=12, spread=40)[0]
    assert assert_fits_as_stock(HDBSCAN(20, store_centers="both", copy=True), X).labels_.max() > 5


def test_hdbscan_leaves_out_rows_that_are_not_finite():
    X = samples.blobs()[0]
    X[5, 0], X[9, 1] = np.nan, np.inf
    assert_fits_as_stock(HDBSCAN(copy=True), X)


@pytest.mark.parametrize(
    "parameters",
    [
        {"metric": "cosine"},
        {"algorithm": "brute", "alpha": 1.5},
        {"algorithm": "brute", "metric": "manhattan"},
        {"algorithm": "ball_tree"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
    ],
)
def test_hdbscans_other_paths(parameters):
    X, model = samples.blobs(spread=6)[0], HDBSCAN(15, copy=True, **parameters)
    stock = clone(model).fit(X)
    with on("native"):
        model.fit(X)
    assert_same_model(model, stock, but=["_single_linkage_tree_"])
    assert_same(model._single_linkage_tree_["value"], stock._single_linkage_tree_["value"])


@pytest.mark.parametrize("model", [DBSCAN(2.5), HDBSCAN(copy=True)], ids=["DBSCAN", "HDBSCAN"])
@pytest.mark.parametrize(
    ("metric", "form", "reason"),
    [
        ("precomputed", pairwise_distances, "metric"),
        ("euclidean", csr_array, "sparse"),
    ],
)
def test_what_runs_as_stock(model, metric, form, reason):
    X, model = form(samples.blobs(80)[0]), clone(model).set_params(metric=metric)
    stock = clone(model).fit(X)
    with declined(reason):
        assert_same(model.fit(X).labels_, stock.labels_)


def test_cosine_with_a_row_of_zeros():
    X = samples.blobs(80)[0] * (np.arange(80) > 0)[:, None]
    assert_fits_as_stock(HDBSCAN(metric="cosine", copy=True), X)
    stock = DBSCAN(0.1, metric="cosine").fit(X)
    with declined("zeros"):
        assert_same(DBSCAN(0.1, metric="cosine").fit(X).labels_, stock.labels_)


@pytest.mark.parametrize("rows", [384, 1_152])
@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("dummies", {"eps": 0.25, "metric": "cosine", "min_samples": 20}),
        ("grid", {"eps": 0.1, "algorithm": "brute"}),
        ("grid", {"eps": 0.1, "algorithm": "ball_tree"}),
        ("grid", {"eps": 0.1, "metric": "minkowski", "p": 3}),
        ("grid", {"eps": 0.15, "algorithm": "brute"}),
    ],
)
def test_dbscan_where_stocks_rounding_decides_who_is_within_eps(rows, kind, parameters):
    weights = WEIGHTS["halves"](np.random.default_rng(0), rows) if rows < 1_000 else None
    assert_fits_as_stock(DBSCAN(**parameters), tied_rows(kind, rows), sample_weight=weights)


@pytest.mark.parametrize(
    ("kind", "parameters"),
    [
        ("counts", {"metric": "cosine"}),
        ("dummies", {"metric": "cosine", "min_samples": 40}),
        ("tenths", {"algorithm": "brute", "alpha": 1.5}),
        ("counts", {"algorithm": "brute"}),
        ("tenths", {"algorithm": "brute", "metric": "manhattan"}),
        ("grid", {"algorithm": "brute", "metric": "minkowski", "metric_params": {"p": 3}}),
    ],
)
def test_hdbscan_by_brute_force_orders_equal_edges_as_stock(kind, parameters):
    assert_fits_as_stock(HDBSCAN(copy=True, **parameters), tied_rows(kind, 300))


@pytest.mark.parametrize("columns", [3, 30, 120])
@pytest.mark.parametrize("min_samples", [1, 150, 400])
def test_hdbscan_with_many_min_samples(columns, min_samples):
    X, model = samples.blobs(400, columns)[0], HDBSCAN(20, min_samples, metric="cosine", copy=True)
    stock = clone(model).fit(X)
    with on("native"):
        model.fit(X)
    assert_same(model._single_linkage_tree_["value"], stock._single_linkage_tree_["value"])
    assert_same(model.labels_, stock.labels_)


def test_bad_arguments_get_stocks_error():
    X = samples.blobs(40)[0]
    models = [
        DBSCAN(metric="minkowski"),
        DBSCAN(p=0),
        DBSCAN(metric="cosine", algorithm="kd_tree"),
        DBSCAN(metric="minkowski", p=2, metric_params={"p": 1}),
        HDBSCAN(min_samples=41, copy=True),
        HDBSCAN(metric="minkowski", copy=True),
        HDBSCAN(metric="cosine", algorithm="kd_tree", copy=True),
    ]
    actions = [lambda model=model: model.fit(X) for model in models]
    actions += [
        lambda w=w: DBSCAN().fit(X, sample_weight=w) for w in (X[1:, 0], X[:, 0] * np.nan, X[:, 0] * 0)
    ]
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


@pytest.mark.parametrize(("step", "eps"), [(1, 3**0.5), (1, 6**0.5), (0.1, 0.3), (0.1, 0.5), (0.7, 2.1)])
@pytest.mark.parametrize("seed", range(4))
def test_dbscan_where_stock_finds_one_row_near_another_but_not_the_reverse(step, eps, seed):
    """Stock's tree takes in a leaf of duplicates at a distance where it would refuse a single row."""
    random = np.random.default_rng(seed)
    sites = random.integers(0, round(7 * eps / step), (150, 3)) * step
    X = random.permutation(np.repeat(sites, random.choice([1, 1, 5, 14], len(sites)), axis=0))
    assert_fits_as_stock(DBSCAN(eps, min_samples=10, leaf_size=4), X)
