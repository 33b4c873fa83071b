"""The three promises, for every row of the table."""

import copy
import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.validation import has_fit_parameter

from sklearnex_uxl import explain, get_patch_names
from sklearnex_uxl.patching.catalogue import AUXILIARY
from tests import samples
from tests.comparison import assert_same, assert_same_model, eagerly, on, outcome
from tests.table import ENTRIES

every_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
every_backend = pytest.mark.parametrize(
    ("entry", "backend"),
    [
        pytest.param(entry, backend, id=f"{entry.name}-{backend}")
        for entry in ENTRIES
        for backend in entry.backends
    ],
)


def use(model, method, X, y):
    return model.score(X, y) if method == "score" else getattr(model, method)(X)


def assert_fits_as_stock(entry, backend, X, y, tolerance, **fit_parameters):
    stock = entry.model().fit(X, y, **fit_parameters)
    expected = [use(stock, method, X, y) for method in entry.methods]
    with on(backend, only=entry.name):
        ours = entry.model().fit(X, y, **fit_parameters) if entry.fits else copy.deepcopy(stock)
        assert_same_model(ours, stock, tolerance, but=entry.differs.get(backend, ()))
        for method, result in zip(entry.methods, expected, strict=True):
            assert_same(use(ours, method, X, y), result, tolerance, method)


def test_the_table_lists_every_accelerated_model():
    assert {entry.name for entry in ENTRIES} == {
        name for name in set(get_patch_names()) - AUXILIARY if name[0].isupper()
    }


@every_backend
@pytest.mark.parametrize("form", samples.FORMS)
def test_any_form_of_input_gives_stocks_model_and_stays_unchanged(entry, backend, form):
    values, y = entry.data()
    X, y_before = samples.FORMS[form](values), copy.copy(y)
    if form in entry.refuses:
        expected = outcome(lambda: entry.model().fit(X, y))
        assert expected[0]
        with eagerly(backend):
            assert outcome(lambda: entry.model().fit(X, y)) == expected
        return
    assert_fits_as_stock(
        entry, backend, X, y, entry.single_tolerance if form == "float32" else entry.tolerance
    )
    np.testing.assert_array_equal(np.asarray(X), np.asarray(samples.FORMS[form](entry.data()[0])))
    np.testing.assert_array_equal(y, y_before)


@pytest.mark.parametrize(
    ("entry", "backend"),
    [case for case in every_backend.args[1] if has_fit_parameter(case.values[0].template, "sample_weight")],
)
@pytest.mark.parametrize("zeros", [False, True])
def test_weights(entry, backend, zeros):
    X, y = entry.data()
    assert_fits_as_stock(
        entry, backend, X, y, entry.tolerance, sample_weight=samples.weights(len(X), zeros=zeros)
    )


def _with(X, value):
    X = X.copy()
    X[len(X) // 2, 1] = value
    return X


SPOILERS = {
    "nan": lambda X: _with(X, np.nan),
    "infinity": lambda X: _with(X, -np.inf),
    "no_rows": lambda X: X[:0],
    "no_columns": lambda X: X[:, :0],
    "fewer_rows": lambda X: X[:-1],
    "fewer_columns": lambda X: X[:, :-1],
    "vector": lambda X: X[:, 0],
    "three_axes": lambda X: X[:, :, None],
    "complex": lambda X: X + 1j,
    "text": lambda X: np.full(X.shape, "one"),
    "none": lambda X: None,
    "names": lambda X: pd.DataFrame(X).add_prefix("c"),
}


@every_backend
@pytest.mark.parametrize("spoiler", SPOILERS)
def test_bad_input_gets_stocks_error_and_warnings(entry, backend, spoiler):
    X, y = entry.data()
    fitted, bad = entry.model().fit(X, y), SPOILERS[spoiler](X)
    actions = [lambda: entry.model().fit(bad, y)]
    actions += [lambda method=method: use(fitted, method, bad, y) for method in entry.methods]
    expected = [outcome(action) for action in actions]
    with eagerly(backend):
        assert [outcome(action) for action in actions] == expected


@every_entry
def test_an_unfitted_model_and_swapped_columns_get_stocks_error(entry):
    values, y = entry.data()
    X = samples.FORMS["pandas"](values)
    cases = [(entry.model(), X), (entry.model().fit(X, y), X[X.columns[::-1]])]
    actions = [lambda c=case, m=method: use(c[0], m, c[1], y) for case in cases for method in entry.methods]
    expected = [outcome(action) for action in actions]
    with eagerly():
        assert [outcome(action) for action in actions] == expected


@every_entry
def test_a_failed_refit_leaves_what_stock_leaves(entry):
    X, y = entry.data()
    stock = entry.model().fit(X, y)
    ours, bad = copy.deepcopy(stock), _with(X, np.inf)[:, :-1]
    expected = outcome(lambda: stock.fit(bad, y))
    with eagerly():
        assert outcome(lambda: ours.fit(bad, y)) == expected
    assert_same_model(ours, stock)


@every_backend
def test_the_pickle_holds_nothing_of_ours(entry, backend):
    X, y = entry.data()
    with on(backend, only=entry.name):
        model = entry.model().fit(X, y)
        results = [use(model, method, X, y) for method in entry.methods]
        stored = pickle.dumps(model)
    words = [word for _, word, _ in pickletools.genops(stored) if isinstance(word, str)]
    assert not [word for word in words if "sklearnex" in word or "onedal" in word]
    for method, result in zip(entry.methods, results, strict=True):
        assert_same(use(pickle.loads(stored), method, X, y), result, entry.tolerance, method)


@every_backend
def test_explain_names_the_backend_and_changes_nothing(entry, backend):
    X, y = entry.data()
    model, fitted = entry.model(), entry.model().fit(X, y)
    with eagerly(backend) as report:
        records = [explain(model, X, y)] if entry.fits else []
        records += [explain(fitted, X, method=method) for method in entry.methods]
    assert {(record.backend, record.reason) for record in records} == {(backend, None)}
    assert not report.calls
    assert_same_model(model, entry.model())
