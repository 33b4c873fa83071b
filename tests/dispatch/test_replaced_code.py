"""Code that a program or a library has put in scikit-learn's place, before the patch or after it."""

import functools
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
import pytest
import wrapt
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor, _forest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, _classes, _splitter

from sklearnex_uxl import explain
from sklearnex_uxl.patching import families
from sklearnex_uxl.stock.decorators import find
from sklearnex_uxl.stock.fingerprints import bindings, table
from tests.comparison import assert_same, declined, eagerly, on
from tests.fingerprints.tables import overrides
from tests.samples import blobs, targets
from tests.subprocesses import in_fresh_python

X, LABELS = blobs()
either_order = pytest.mark.parametrize("first", ["theirs", "ours"])


@contextmanager
def both(first, theirs, ours):
    """Both contexts, the named one outermost. Yields what ours does."""
    with ExitStack() as stack:
        entered = {
            each: stack.enter_context(each) for each in (theirs, ours)[:: 1 if first == "theirs" else -1]
        }
        yield entered[ours]


@contextmanager
def wrapped(owner, name, wrap):
    with mock.patch.object(owner, name, wrap(getattr(owner, name))):
        yield


def closure(seen, original):
    def replacement(*args, **kwargs):
        seen.append(args)
        return original(*args, **kwargs)

    return replacement


def declared(seen, original):
    return functools.wraps(original)(closure(seen, original))


def proxy(seen, original):
    return wrapt.FunctionWrapper(
        original, lambda inner, _, args, kwargs: closure(seen, inner)(*args, **kwargs)
    )


def spy(seen, original):
    return mock.create_autospec(original, side_effect=closure(seen, original))


each_wrapper = pytest.mark.parametrize("wrap", [closure, declared, proxy, spy])


@either_order
@each_wrapper
@pytest.mark.parametrize(("kind", "method"), [(Ridge, "fit"), (KMeans, "transform"), (SVC, "predict")])
def test_a_wrapper_that_calls_through_is_called_and_gains(kind, method, wrap, first):
    model, seen = kind().fit(X, LABELS), []
    with both(first, wrapped(kind, method, functools.partial(wrap, seen)), on("native")):
        getattr(model, method)(*(X, LABELS)[: 1 + (method == "fit")])
    assert len(seen) == 1


@in_fresh_python()
def test_an_opaque_wrapper_from_before_the_first_patch_is_called_and_gains():
    seen = []
    Ridge.fit, RandomForestRegressor.predict = (
        closure(seen, Ridge.fit),
        closure(seen, RandomForestRegressor.predict),
    )
    metrics.roc_auc_score = closure(seen, metrics.roc_auc_score)
    forest = RandomForestRegressor(2).fit(X, LABELS)
    with on("native") as report:
        Ridge().fit(X, LABELS), forest.predict(X)
    assert len(seen) == len(report.calls) == 2
    with eagerly():
        metrics.roc_auc_score(LABELS == 0, X[:, 0])
    assert len(seen) == 3


@either_order
def test_a_replaced_method_is_what_runs_and_explain_says_so(first):
    forest = RandomForestRegressor(2).fit(X, LABELS)
    replaced = mock.patch.object(RandomForestRegressor, "predict", autospec=True, return_value=42)
    with both(first, replaced, eagerly()):
        assert forest.predict(X) == 42
        assert (
            explain(forest, X, method="predict").reason == "RandomForestRegressor.predict has been replaced"
        )
    with on("native"):
        assert forest.predict(X).shape == LABELS.shape


@pytest.mark.parametrize("kind", ["subclass", "partial", "mock"])
@in_fresh_python()
def test_a_public_name_that_holds_something_else_waits_until_it_is_put_back(kind):
    class Fixed(KMeans):
        def _init_centroids(self, X, **options):
            return X[:8].copy()

    Fixed.__name__ = "KMeans"
    other = {"subclass": Fixed, "partial": functools.partial(KMeans, n_init=2), "mock": mock.Mock()}[kind]
    expected = Fixed(max_iter=1).fit(X)
    with mock.patch("sklearn.cluster.KMeans", other), eagerly():
        assert_same(Fixed(max_iter=1).fit(X), expected)
        assert explain(KMeans(), X).reason == "sklearn.cluster.KMeans has been replaced"
    with on("native"):
        KMeans().fit(X)


def test_a_method_set_on_one_tree_of_a_forest_is_called():
    forest = RandomForestRegressor(2).fit(X, LABELS)
    forest.estimators_[0].predict = lambda X, check_input: np.full(len(X), 42.0)
    expected = forest.predict(X)
    with declined("of its own"):
        assert_same(forest.predict(X), expected)


def own_bootstrap(seed, rows, drawn, *_):
    return np.random.default_rng(seed).integers(0, rows, drawn)


def halved(original):
    return lambda *args, **kwargs: original(*args, **kwargs) / 2


def forest_score():
    return RandomForestClassifier(30, oob_score=True, random_state=0).fit(X, LABELS).oob_decision_function_


def forest_votes():
    return RandomForestClassifier(3, random_state=0).fit(X, LABELS).predict_proba(X)


# By the name in the reason: what replaces it, and a call that shows the difference.
STEPS = {
    "_generate_sample_indices": (
        lambda: mock.patch.object(_forest, "_generate_sample_indices", own_bootstrap),
        forest_score,
    ),
    "DENSE_SPLITTERS.best": (
        lambda: mock.patch.dict(_classes.DENSE_SPLITTERS, best=_splitter.RandomSplitter),
        lambda: DecisionTreeClassifier(random_state=0).fit(X, LABELS).tree_.threshold,
    ),
    "DecisionTreeClassifier.predict_proba": (
        lambda: wrapped(DecisionTreeClassifier, "predict_proba", halved),
        forest_votes,
    ),
    # The class inherits this one.
    "LogisticRegression.decision_function": (
        lambda: wrapped(LogisticRegression, "decision_function", halved),
        lambda: LogisticRegression(solver="newton-cholesky").fit(X, LABELS).predict_proba(X),
    ),
}


@either_order
@pytest.mark.parametrize("name", STEPS)
def test_a_replaced_step_sends_the_call_to_stock_until_it_is_put_back(name, first):
    replacing, action = STEPS[name]
    with replacing():
        expected = action()
    with eagerly() as report:
        action()
    assert report.calls[-1].backend != "sklearn"
    with both(first, replacing(), eagerly()) as report:
        assert_same(action(), expected, 1e-6)
    assert f"{name} has been replaced or wrapped" in [call.reason for call in report.calls]
    with eagerly() as report:
        action()
    assert report.calls[-1].backend != "sklearn"


def test_code_swapped_into_a_step_is_noticed(monkeypatch):
    with on("native", only="RandomForestClassifier"):
        RandomForestClassifier(2).fit(X, LABELS)
    monkeypatch.setattr(
        _forest._generate_sample_indices, "__code__", own_bootstrap.__code__.replace(co_names=())
    )
    with eagerly():
        assert "_generate_sample_indices" in explain(RandomForestClassifier(), X, LABELS).reason


def test_a_step_set_on_the_estimator_itself_is_noticed():
    model = Ridge().fit(X, targets(X))
    model._decision_function = lambda X: 42
    with declined("Ridge overrides _decision_function"):
        assert model.predict(X) == 42


def every_binding():
    known = ((each, table.known(table.label_of(each.subject, each.method))) for each in overrides())
    return st.sampled_from([(each, binding) for each, found in known for binding, _ in found.bindings])


@given(
    st.deferred(every_binding),
    st.sampled_from([closure, declared, lambda _, value: wrapt.ObjectProxy(value)]),
)
def test_any_wrapper_on_any_step_is_noticed(case, wrap):
    override, binding = case
    owner, name = find(f"sklearn.{binding}")
    replacement = wrap([], bindings.namespace_of(owner, name)[name])
    replacing = (
        mock.patch.dict(owner, {name: replacement})
        if type(owner) is dict
        else mock.patch.object(owner, name, replacement)
    )
    with eagerly():
        assert families.unknown_code(override, None) is None
        with replacing:
            assert "has been replaced" in families.unknown_code(override, None)
        assert families.unknown_code(override, None) is None
