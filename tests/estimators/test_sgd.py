import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone, is_classifier
from sklearn.linear_model import SGDClassifier, SGDRegressor
from threadpoolctl import threadpool_limits

from tests import sparse
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.estimators.test_liblinear import classes_of
from tests.system import IS_X86

pytestmark = pytest.mark.filterwarnings("ignore")
# On Arm, stock fuses its products and sums.
EXACT = 0 if IS_X86 else 1e-4

parameters = st.fixed_dictionaries(
    {
        "penalty": st.sampled_from(["l2", "l1", "elasticnet", None]),
        "alpha": st.sampled_from([1e-4, 1e-2, 1.0]),
        "learning_rate": st.sampled_from(["optimal", "constant", "invscaling", "adaptive"]),
        "eta0": st.sampled_from([0.01, 0.1]),
        "fit_intercept": st.booleans(),
        "shuffle": st.booleans(),
        "average": st.sampled_from([False, False, True, 200]),
        "early_stopping": st.sampled_from([False, False, True]),
        "tol": st.sampled_from([1e-3, 0.1, None]),
        "n_iter_no_change": st.sampled_from([1, 3]),
        "max_iter": st.sampled_from([1, 9]),
        "random_state": sparse.seeds,
    }
)
forms = st.sampled_from(["dense", "dense32", "csr", "float32", "duplicates", "unsorted"])


def data(model, kind="tfidf", form="csr", classes=4, seed=0, rows=150):
    X, signal = sparse.sample(kind, rows, seed)
    X = (
        X.toarray()[:, :90].astype("f" if "32" in form else "d")
        if "dense" in form
        else sparse.STORAGES[form](X)
    )
    return X, classes_of(signal, classes) if is_classifier(model) else signal


def assert_fits_as_stock(model, X, y, **extra):
    stock, ours = clone(model), clone(model)
    expected = outcome(lambda: stock.fit(X, y, **extra))
    with on("native", only=type(model).__name__) if not expected[0] else eagerly():
        assert outcome(lambda: ours.fit(X, y, **extra)) == expected
    # An average is the difference of two parts that may be a million times its size, or in float64 a billion.
    # Whether BLAS fuses that last product and sum differs by CPU, and by column.
    parts = 1e9 if X.dtype == float else 1e6
    assert_same_model(ours, stock, max(EXACT, 2 * parts * np.finfo(X.dtype).eps * bool(model.average)))
    if model.average and not expected[0]:
        assert_same(ours._standard_coef, stock._standard_coef, EXACT)


@pytest.mark.skipif(EXACT, reason="the descent magnifies stock's fused rounding")
@pytest.mark.parametrize("subject", [SGDClassifier, SGDRegressor])
@settings(max_examples=6 * settings.default.max_examples)
@given(
    chosen=parameters, kind=sparse.kinds, form=forms, classes=st.sampled_from([2, 5]), loss=st.integers(0, 8)
)
def test_any_fit_is_stocks_to_the_last_bit(subject, chosen, kind, form, classes, loss):
    losses, seed = list(subject.loss_functions), chosen["random_state"]
    model = subject(losses[loss % len(losses)], **chosen)
    if is_classifier(model) and seed % 3 == 0:
        model.set_params(class_weight={"a": 0.3, "b": 2})
    weights = np.random.default_rng(seed).choice([0, 1, 1, 2.5], 150) if seed % 2 else None
    assert_fits_as_stock(model, *data(model, kind, form, classes, seed), sample_weight=weights)


@pytest.mark.parametrize("rate", ["pa1", "pa2"])
@pytest.mark.parametrize("form", ["dense", "float32"])
def test_passive_aggressive_steps(rate, form):
    for subject, loss in (SGDClassifier, "hinge"), (SGDRegressor, "epsilon_insensitive"):
        model = subject(loss, learning_rate=rate, penalty=None, eta0=0.5, max_iter=5, random_state=0)
        assert_fits_as_stock(model, *data(model, form=form))


@pytest.mark.parametrize("subject", [SGDClassifier, SGDRegressor])
@pytest.mark.parametrize("average", [False, 70])
@pytest.mark.parametrize("classes", [2, 4])
def test_batches_and_a_warm_start_share_a_generator_as_in_stock(subject, average, classes):
    def action():
        model = subject(average=average, warm_start=True, max_iter=3, random_state=np.random.RandomState(0))
        X, y = data(model, classes=classes)
        known = {"classes": np.unique(y)} if is_classifier(model) else {}
        for rows in slice(50), slice(50, 51), slice(51, None):
            model.partial_fit(X[rows], y[rows], **known)
        return model.coef_.copy(), model.t_, model.fit(X, y), model.random_state.random()

    expected = action()
    with on("native"):
        assert_same(action(), expected, max(EXACT, 1e-10))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("average", [False, True])
@pytest.mark.parametrize(
    "spoiler", ["overflow", "one_class_overflows", "nan", "new_label", "float32", "narrower"]
)
def test_a_failed_partial_fit_leaves_what_stock_leaves(classes, average, spoiler):
    def action():
        model = SGDClassifier("squared_error", average=average, random_state=0)
        X, y = data(model, "mixed", "dense", classes)
        model.partial_fit(X, y, np.unique(y))
        if spoiler == "one_class_overflows":
            (model._standard_coef if average else model.coef_).reshape(-1, X.shape[1])[-2:][0, 0] = np.inf
        bad = {
            "overflow": X * 1e300,
            "nan": X * np.nan,
            "float32": X.astype("f"),
            "narrower": X[:, 1:],
        }
        return outcome(
            lambda: model.partial_fit(
                bad.get(spoiler, X), y[::-1] if spoiler != "new_label" else np.char.upper(y)
            )
        ), model

    expected = action()
    with eagerly():
        found = action()
    assert found[0] == expected[0] and expected[0][0]
    assert_same_model(found[1], expected[1], max(EXACT, 1e-9))


def test_the_threads_change_nothing():
    model = SGDClassifier("log_loss", random_state=0, max_iter=4)
    X, y = data(model, classes=11, rows=3_000)
    with on("native"):
        side_by_side = clone(model).fit(X, y)
        with threadpool_limits(1):
            assert_same_model(model.fit(X, y), side_by_side, 0)


@pytest.mark.parametrize("loss", ["log_loss", "modified_huber"])
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities(loss, classes):
    X, y = data(model := SGDClassifier(loss, alpha=0.1, random_state=0), "mixed", "dense", classes)
    expected = model.fit(X, y).predict_proba(X)
    with on("native"):
        assert_same(model.predict_proba(X), expected)
