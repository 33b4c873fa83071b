"""Bagging, IsolationForest, AdaBoost, other packages' forests, and models that predict many times."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier
from sklearn.ensemble import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    IsolationForest,
    RandomForestRegressor,
    RandomTreesEmbedding,
)
from sklearn.ensemble._forest import ForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeClassifier

from sklearnex_uxl import explain, patch_sklearn, profile, unpatch_sklearn
from sklearnex_uxl.backends.native import tree_walks
from sklearnex_uxl.operations.trees import REPEATED_WALKS
from tests.comparison import assert_same, declined, eagerly, on, outcome
from tests.trees import MISSING, assert_grows_as_stock, assert_same_trees, classes_of, mixed_columns

pytestmark = pytest.mark.filterwarnings("ignore:.*(OOB|bootstrap=True)")


def assert_answers_as_stock(model, X):
    names = [name for name in ("predict", "predict_proba", "decision_function") if hasattr(model, name)]
    expected = [getattr(model, name)(X) for name in names]
    with on("native", only=type(model).__name__):
        assert_same([getattr(model, name)(X) for name in names], expected, 0)


@given(
    st.sampled_from([BaggingClassifier, BaggingRegressor, IsolationForest]), st.integers(0, 2**16), st.data()
)
def test_bagged_trees_are_stocks_trees(kind, seed, data):
    def pick(*values):
        return data.draw(st.sampled_from(values))

    is_sparse = pick(False, False, True)
    X, signal = mixed_columns(
        pick(40, 900), 6, seed, 0 if is_sparse or kind is IsolationForest else pick(*MISSING)
    )
    drawing = {"max_samples": pick(0.7, 8, 30), "max_features": pick(1.0, 3), "bootstrap": pick(True, False)}
    model = kind(n_estimators=3, random_state=seed, **drawing)
    if kind is not IsolationForest:
        other = (
            ExtraTreeClassifier(max_depth=5)
            if is_classifier(model)
            else DecisionTreeRegressor(min_weight_fraction_leaf=0.1)
        )
        model.set_params(bootstrap_features=pick(False, True), estimator=pick(None, other))
    X, y = csr_array(X) if is_sparse else X, classes_of(signal, 3) if is_classifier(model) else signal
    weights = pick(None, None, np.resize([0.3, 1.7], len(y)))
    assert_answers_as_stock(assert_grows_as_stock(model, X, y, sample_weight=weights), X)


def test_a_few_rows_of_many_are_drawn_as_stock_draws_them():
    model = IsolationForest(n_estimators=20, contamination=0.05, random_state=0)
    assert_grows_as_stock(model, mixed_columns(26_000, 3)[0], None)


def test_jobs_a_warm_start_and_out_of_bag_scores():
    X, signal = mixed_columns(300)
    y = np.array(["ash", "elm", "oak"])[classes_of(signal, 3)]
    assert_grows_as_stock(BaggingClassifier(oob_score=True, random_state=0), X, y)
    stock = BaggingRegressor(n_estimators=2, warm_start=True, random_state=0)
    with on("native"):
        ours = clone(stock).set_params(n_jobs=2).fit(X, signal).set_params(n_estimators=5).fit(X, signal)
    assert_same_trees(
        ours.set_params(n_jobs=None), stock.fit(X, signal).set_params(n_estimators=5).fit(X, signal)
    )


def test_other_members_are_accelerated_one_by_one():
    X, signal = mixed_columns(200, 2)
    with eagerly(strict=True) as report:
        BaggingClassifier(SVC(), 2, verbose=0).fit(X, signal > 0).predict(X)
    assert {call.backend for call in report.calls if call.estimator == "SVC"} == {"native"}


def test_bad_members_get_stocks_error():
    X, y = mixed_columns(100)
    for model, data in (
        (BaggingRegressor(DecisionTreeRegressor(min_samples_leaf=0)), X),
        (BaggingRegressor(), X * 1e300),
    ):
        expected = outcome(lambda model=model, data=data: clone(model).fit(data, y))[0]
        with eagerly():
            assert (
                expected and outcome(lambda model=model, data=data: clone(model).fit(data, y))[0] == expected
            )


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_adaboost_grows_stocks_trees_and_counts_stocks_votes(classes, form):
    X, signal = mixed_columns(400)
    X, y = form(X), classes_of(signal, classes)
    for model in (
        AdaBoostRegressor(n_estimators=4, random_state=0),
        AdaBoostClassifier(n_estimators=6, random_state=0),
    ):
        with on("native", only=f"DecisionTree{type(model).__name__.removeprefix('AdaBoost')}"):
            ours = clone(model).fit(X, y)
        assert_same_trees(ours, model.fit(X, y))
    assert_answers_as_stock(model, X)


class Sibling(ForestRegressor):
    """It has few of RandomForestRegressor's parameters."""

    def __init__(self, n_estimators=3, criterion="squared_error", max_depth=6, random_state=0):
        names = "criterion", "max_depth", "random_state"
        super().__init__(
            DecisionTreeRegressor(),
            n_estimators,
            estimator_params=names,
            bootstrap=True,
            random_state=random_state,
        )
        self.criterion, self.max_depth = criterion, max_depth


def test_a_forest_on_stocks_base_class():
    X, y = mixed_columns(300)
    assert_answers_as_stock(assert_grows_as_stock(Sibling(), X, y), X)
    assert explain(Sibling(), X, y).backend == "native"

    class Own(Sibling):
        def _make_estimator(self, append=True, random_state=None):
            return super()._make_estimator(append, 7)

    with declined("_make_estimator"):
        assert {tree.random_state for tree in Own().fit(X, y)} == {
            np.random.RandomState(7).randint(2**31 - 1)
        }


def test_a_subclass_that_bags_a_pipeline_of_its_tree():
    class Scaled(BaggingRegressor):
        def _validate_estimator(self, default=None):
            self.estimator_ = make_pipeline(MaxAbsScaler(), DecisionTreeRegressor(max_depth=2))

    X, y = mixed_columns(100)
    expected = Scaled(n_estimators=2, random_state=0).fit(X, y).predict(X)
    with eagerly():
        assert_same(Scaled(n_estimators=2, random_state=0).fit(X, y).predict(X), expected)


def test_the_base_class_brings_in_none_of_stocks_other_forests():
    X, y = mixed_columns(100)
    patch_sklearn("RandomForestRegressor")
    try:
        with profile() as report:
            ExtraTreesRegressor(2).fit(X, y), RandomTreesEmbedding(2).fit(X)
    finally:
        unpatch_sklearn()
    assert not report.calls


def test_inspection_repacks_a_model_once_and_then_forgets_it(monkeypatch):
    X, y = mixed_columns(600, 4)
    model, memos, find = RandomForestRegressor(4, random_state=0).fit(X, y), [], tree_walks._memo
    monkeypatch.setattr(tree_walks, "_memo", lambda nodes: memos.append(find(nodes)) or memos[-1])
    for inspect in (
        lambda: permutation_importance(model, X, y, random_state=0).importances,
        lambda: partial_dependence(model, X, [1], method="brute")["average"],
    ):
        expected = inspect()
        with on("native"):
            assert_same(inspect(), expected, 0)
        assert len(memos) > 5 and len({id(memo[0]) for memo in memos[1:]}) == 1 and memos[1] != [None]
        assert REPEATED_WALKS.get() is None
        memos.clear()
        model.estimators_[0].tree_.threshold[0] += 1
