"""On awkward input every row of the table, and every function, gives stock's answer or stock's exception."""

import functools
import warnings
from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import pairwise, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import has_fit_parameter

from sklearnex_uxl import explain
from sklearnex_uxl.patching.catalogue import FUNCTIONS
from tests import samples
from tests.awkward import CONTAINERS, DEGENERATE, EXTREME, WEIGHTS, assert_as_stock, changed
from tests.comparison import assert_same, assert_same_model, eagerly, outcome
from tests.estimators.test_every_estimator import every_entry, use
from tests.table import ENTRIES

pytestmark = pytest.mark.filterwarnings("ignore")

MATRICES = CONTAINERS | DEGENERATE | EXTREME
# Stock leaves it uninitialised after a sparse regression.
_UNDEFINED = ("_n_support",)


def entries(wanted):
    return pytest.mark.parametrize("entry", list(filter(wanted, ENTRIES)), ids=lambda entry: entry.name)


fitting = entries(lambda entry: entry.fits)
querying = entries(lambda entry: entry.methods)


def within(tolerance):
    return functools.partial(assert_same, tolerance=tolerance)


def same_model(entry, tolerance=None):
    but = (*entry.differs.get("native", ()), *_UNDEFINED)
    return functools.partial(assert_same_model, tolerance=tolerance or entry.tolerance, but=but)


def quick(entry):
    """The entry's model, with a short grid if it searches one of its own."""
    model = entry.model()
    return model.set_params(alphas=[1.0, 0.1]) if {"alphas", "l1_ratio"} <= set(model.get_params()) else model


def fit(entry, X, y):
    return quick(entry).fit(X, None if y is None else y[: X.shape[0]])


def is_taken(*arguments, **options):
    """A call that is declined at once is stock's own, and needs no comparison."""
    return explain(*arguments, **options).backend != "sklearn"


@fitting
def test_a_fit_on_any_container(entry):
    X, y = entry.data()
    with eagerly():
        takes_sparse = is_taken(entry.model(), CONTAINERS["long_sparse"](X), y)
    kinds = [kind for kind in CONTAINERS if kind != "float16" and (takes_sparse or "sparse" not in kind)]
    if entry.name in ("Lasso", "ElasticNet"):  # stock does not add duplicates up, and so may diverge
        kinds = [kind for kind in kinds if kind != "duplicated_sparse"]

    def action(kind):
        return fit(entry, CONTAINERS[kind](X), y)

    assert_as_stock(action, product(kinds), same_model(entry, max(entry.tolerance, 1e-7)))
    assert_as_stock(action, [("float16",)], same_model(entry, entry.single_tolerance))


@fitting
def test_a_fit_on_degenerate_data_gives_a_model_that_stock_can_use(entry):
    X, y = entry.data()

    def shape(model):
        shapes = []
        error, _ = outcome(
            lambda: shapes.extend(np.shape(use(model, name, X, y)) for name in entry.methods[:1])
        )
        return vars(model).keys(), error, shapes

    def alike(ours, stock):
        assert shape(ours) == shape(stock)

    # Extreme values can end the process for these two, so test_extreme_values.py gives them one.
    kinds = DEGENERATE if entry.name in ("TSNE", "HDBSCAN") else DEGENERATE | EXTREME
    assert_as_stock(lambda kind: fit(entry, MATRICES[kind](X), y), product(kinds), alike)


@querying
def test_a_query_on_any_matrix(entry):
    X, y = entry.data()
    model = fit(entry, X, y)

    def action(kind, method):
        awkward = MATRICES[kind](X[:40])
        return use(model, method, awkward, None if y is None else y[: awkward.shape[0]])

    assert_as_stock(action, product(MATRICES, entry.methods), within(1e-7))


@entries(lambda entry: entry.fits and has_fit_parameter(entry.template, "sample_weight"))
def test_odd_weights(entry):
    X, y = entry.data()

    def action(kind):
        return quick(entry).fit(X, y, sample_weight=WEIGHTS[kind](samples.weights(len(X))))

    assert_as_stock(action, product(WEIGHTS), same_model(entry))


def _numpy_typed(value):
    if isinstance(value, int) and not isinstance(value, bool):
        return np.min_scalar_type(value).type(value)
    return np.array(value)[()] if isinstance(value, bool | float) else value


@every_entry
def test_numpy_typed_parameters(entry):
    X, y = entry.data()
    model = quick(entry)
    model.set_params(**{name: _numpy_typed(value) for name, value in model.get_params().items()})
    assert_as_stock(lambda: clone(model).fit(X, y), [()], same_model(entry))
    if not outcome(lambda: model.fit(X, y))[0]:
        assert_as_stock(lambda method: use(model, method, X, y), product(entry.methods), within(1e-7))


@every_entry
@pytest.mark.parametrize("kind", ["float32", "constant_column"])
def test_strict_errors_and_warnings_stop_nothing_that_stock_finishes(entry, kind):
    values, y = entry.data()
    X = (samples.FORMS | DEGENERATE)[kind](values)

    def action(floating):
        with np.errstate(all=floating), warnings.catch_warnings():
            warnings.simplefilter("error")
            model = fit(entry, X, y)
            for method in entry.methods:
                use(model, method, X, y)

    # Where stock's own arithmetic underflows, a kernel's need not.
    floating, expected = "raise", outcome(lambda: action("raise"))[0]
    if expected and expected[0] is FloatingPointError:
        floating, expected = "ignore", outcome(lambda: action("ignore"))[0]
    with eagerly():
        assert outcome(lambda: action(floating))[0] == expected


@pytest.mark.parametrize("name", [name for name in sorted(FUNCTIONS) if hasattr(pairwise, name)])
def test_pairwise_functions(name):
    X, Y = samples.blobs(70)[0], samples.blobs(20, seed=1)[0]

    def action(kind, order):
        return getattr(pairwise, name)(*(MATRICES[kind](X), Y)[::order])

    assert_as_stock(action, product(MATRICES, (1, -1)), within(1e-6))


def test_train_test_split():
    X, y = samples.blobs()

    def action(kind):
        awkward = MATRICES[kind](X)
        parts = train_test_split(awkward, y[: awkward.shape[0]], random_state=0)
        return [
            (type(part), part.to_numpy(str) if isinstance(part, pd.DataFrame) else part) for part in parts
        ]

    assert_as_stock(action, product(MATRICES), within(0))


VECTORS = {
    "one": lambda v: v[:1],
    "constant": np.ones_like,
    "nan": lambda v: changed(v, np.nan, 3),
    "infinite": lambda v: changed(v, np.inf, 3),
    "huge": lambda v: v * 1e300,
    "denormal": lambda v: v * 1e-320,
    "float16": lambda v: v.astype(np.float16),
    "long_double": lambda v: v.astype(np.longdouble),
    "bool": lambda v: v > 0,
    "objects": lambda v: v.astype(object),
    "masked": lambda v: np.ma.masked_greater(v, 0.5),
    "nullable": lambda v: pd.Series(v, dtype="Float64"),
    "nullable_missing": lambda v: pd.Series(changed(v, np.nan, 3), dtype="Float64"),
    "categorical": lambda v: pd.Series(v, dtype="category"),
    "arrow": lambda v: pd.Series(v, dtype="float64[pyarrow]"),
    "set": set,
    "dictionary": lambda v: dict(enumerate(v)),
}


def test_roc_auc_score():
    X, labels = samples.blobs(classes=2, spread=0.5)

    def action(kind, spoiled):
        given = {"labels": labels.astype(float), "scores": X[:, 0]}
        return roc_auc_score(*(VECTORS[kind](v) if name in spoiled else v for name, v in given.items()))

    assert_as_stock(action, product(VECTORS, [("labels",), ("scores",), ("labels", "scores")]), within(0))
