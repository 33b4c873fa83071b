"""Trees on sparse input are stock's, node by node, and so are their predictions."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    IsolationForest,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from sklearnex_uxl.estimators.tree import growing
from tests.comparison import assert_same, declined, eagerly, on, outcome
from tests.sparse import KINDS, STORAGES, kinds, sample, seeds
from tests.trees import assert_grows_as_stock, assert_same_trees, classes_of

_FEW = {"n_estimators": 2, "random_state": 0}
MODELS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "regression tree": DecisionTreeRegressor(random_state=0),
    "forest": RandomForestClassifier(**_FEW),
    "balanced forest": RandomForestClassifier(class_weight="balanced", criterion="entropy", **_FEW),
    "regression forest": RandomForestRegressor(max_features=0.3, **_FEW),
    "extra trees": ExtraTreesClassifier(**_FEW),
    "regression extra trees": ExtraTreesRegressor(max_features="sqrt", **_FEW),
    "boosting": GradientBoostingClassifier(**_FEW),
    "subsampled boosting": GradientBoostingRegressor(subsample=0.6, **_FEW),
    "isolation": IsolationForest(contamination=0.1, max_samples=60, **_FEW),
}
every_model = pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)


def targets(model, signal):
    return classes_of(signal, 4) if is_classifier(model) else signal


def answers(model, X):
    return [
        getattr(model, name)(X)
        for name in ("predict", "predict_proba", "score_samples")
        if hasattr(model, name)
    ]


@every_model
@pytest.mark.parametrize("kind", KINDS)
def test_stocks_trees_on_sparse_data(model, kind):
    X, signal = sample(kind)
    fitted, queries = assert_grows_as_stock(model, X, targets(model, signal)), sample(kind, seed=1)[0]
    expected = answers(fitted, queries)
    with on("native", only=type(model).__name__):
        assert_same(answers(fitted, queries), expected, 0)


@pytest.mark.parametrize("name", ["forest", "regression tree", "boosting", "isolation"])
@pytest.mark.parametrize("storage", sorted(STORAGES.keys() - {"long_indices"}))
def test_any_storage(name, storage):
    model, store, (X, signal) = MODELS[name], STORAGES[storage], sample("signed")
    stock = clone(model).fit(store(X), y := targets(model, signal))
    expected = answers(stock, store(X))
    with on("native", only=type(model).__name__):
        ours, found = clone(model).fit(store(X), y), answers(stock, store(X))
    assert_same_trees(ours, stock)
    assert_same(found, expected, 0)


@settings(max_examples=2 * settings().max_examples)
@given(st.sampled_from(sorted(MODELS.keys() - {"isolation"})), kinds, seeds, st.data())
def test_any_rules(name, kind, seed, data):
    def pick(*values):
        return data.draw(st.sampled_from(values))

    X, signal = sample(kind, pick(12, 90, 400), seed)
    limits = {"min_samples_leaf": pick(1, 1, 5), "max_leaf_nodes": pick(None, None, 9)}
    model = clone(MODELS[name]).set_params(random_state=seed, max_features=pick(None, 0.05), **limits)
    y = targets(model, pick(signal, signal.round()))
    weights = pick(None, np.resize([1.0, 0, 3], len(y)), np.resize([0.3, 1.1], len(y)))
    with eagerly():
        failure = outcome(lambda: clone(model).fit(X, y, weights))[0]
    if failure is None:
        assert_grows_as_stock(model, X, y, sample_weight=weights)
    else:  # a class may have lost all its weight
        assert outcome(lambda: model.fit(X, y, weights))[0] == failure


@pytest.mark.parametrize("name", ["tree", "regression forest", "extra trees"])
@pytest.mark.parametrize("kind", ["mixed", "tfidf"])
def test_without_memory_for_an_index(name, kind, monkeypatch):
    monkeypatch.setattr(growing, "_spare_bytes", lambda *given: 0)
    X, signal = sample(kind, 600)
    assert_grows_as_stock(MODELS[name], X, targets(MODELS[name], signal))


def test_values_too_close_to_zero_to_split():
    X, signal = sample("signed")
    X.data[::2] *= 1e-7
    for model in MODELS["tree"], MODELS["regression tree"], MODELS["extra trees"]:
        assert_grows_as_stock(model, X, targets(model, signal))


def test_out_of_bag_scores_leaves_and_several_outputs():
    X, signal = sample("counts")
    forest = RandomForestRegressor(12, oob_score=True, max_features=0.1, random_state=0)
    expected = assert_grows_as_stock(forest, X, np.c_[signal, signal**2]).apply(X)
    with on("native", only="RandomForestRegressor"):
        assert_same(forest.fit(X, np.c_[signal, signal**2]).apply(X), expected)


def test_wide_data_is_never_made_dense():
    X, signal = sample("tfidf", 2_000)
    X = sparse.hstack([X, sparse.csr_array((2_000, 100_000))], format="csr")
    tracemalloc.start()
    try:
        with on("native"):
            RandomForestClassifier(2).fit(X, signal > 5).predict(X)
        assert tracemalloc.get_traced_memory()[1] < X.shape[0] * X.shape[1] / 10
    finally:
        tracemalloc.stop()


@every_model
def test_bad_sparse_input_fares_as_in_stock(model):
    X, signal = sample("signed", 80)
    y, holed, vast = targets(model, signal), X.copy(), X.copy()
    holed.data[3], vast.data[3] = np.nan, 1e300
    fitted = clone(model).fit(X, y)
    for bad in holed, vast, STORAGES["long_indices"](X), X[:, :9]:
        for action in (
            (lambda bad=bad: clone(model).fit(bad.copy(), y)),
            (lambda bad=bad: fitted.predict(bad.copy())),
        ):
            expected = outcome(action)
            with eagerly():
                assert outcome(action) == expected


def test_duplicates_that_stock_does_not_merge_are_left_to_it():
    X, signal = sample("counts", 60)
    with declined("repeated"):
        GradientBoostingRegressor(n_estimators=1, min_samples_split=99).fit(
            STORAGES["duplicates"](X.astype(np.float32)), signal
        )


@pytest.mark.parametrize(
    ("field", "value"), [("children_left", 0), ("children_right", 10**6), ("feature", 10**6)]
)
def test_a_damaged_tree_raises(field, value):
    X, signal = sample("tfidf")
    forest = clone(MODELS["forest"]).fit(X, signal > 5)
    getattr(forest.estimators_[1].tree_, field)[0] = value
    with eagerly(), pytest.raises(ValueError, match="tree 1 is damaged"):
        forest.predict(X)


@settings(max_examples=15)
@given(seeds, st.sampled_from([30, 3_000]), st.sampled_from([1.0, 0.7]), st.booleans())
def test_boosting_on_columns_that_are_sorted_beforehand(seed, words, subsample, weighted):
    """Nodes must have thousands of entries for that. Some columns are full, and some hold stored zeros."""
    random, rows = np.random.default_rng(seed), 2_500
    numbers = random.normal(size=(rows, 4)).round(1) * (random.random((rows, 4)) < [1, 1, 0.6, 0.1])
    dummies = sparse.csr_array(
        (np.ones(rows), random.zipf(1.3, rows) % words, np.arange(rows + 1)), (rows, words)
    )
    X = sparse.hstack([numbers, dummies, np.abs(numbers) + 1], "csr", np.float32)
    X.data[::17], X.indices, X.indptr = 0, X.indices.astype(np.int32), X.indptr.astype(np.int32)
    y = X @ random.normal(size=X.shape[1]) + random.normal(size=rows)
    model = GradientBoostingRegressor(n_estimators=3, max_depth=4, subsample=subsample, random_state=seed)
    assert_grows_as_stock(model, X, y, sample_weight=random.uniform(0.5, 2, rows) if weighted else None)
