"""A model whose fitted attributes were edited gives stock's answer or stock's exception, or runs as stock."""

import copy
from contextlib import contextmanager
from itertools import product
from numbers import Real
from unittest import mock

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.neighbors import NearestNeighbors

from sklearnex_uxl.dispatch.call import Call
from tests import samples
from tests.awkward import EDITS, assert_as_stock
from tests.comparison import eagerly, outcome
from tests.estimators.test_awkward_input import entries, fit, fitting, querying, quick, same_model, within
from tests.estimators.test_every_estimator import use

pytestmark = pytest.mark.filterwarnings("ignore")

NUMBER_EDITS = {"more": lambda n: n + 1, "zero": lambda n: n * 0, "in_array": lambda n: np.array([n, n])}
LIST_EDITS = {"shorter": lambda items: items[:-1], "empty": lambda items: [], "tuple": tuple}


class LeftToStock(BaseException):
    pass


@contextmanager
def never_stock():
    """Stock may read past the end of a short array, so a call that turns to it is stopped there."""
    with eagerly(strict=True), mock.patch.object(Call, "run_stock", side_effect=LeftToStock):
        yield


def kernels_finish(action, case):
    try:
        outcome(lambda: action(*case))
    except LeftToStock:
        return False
    return True


def assert_as_stock_unless_declined(action, cases, compare):
    with never_stock():
        taken = [case for case in cases if kernels_finish(action, case)]
    assert_as_stock(action, taken, compare)


def edits_for(value):
    if isinstance(value, np.ndarray):
        return EDITS if value.dtype.kind in "fi" else {name: EDITS[name] for name in ("shorter", "longer")}
    if isinstance(value, Real) and not isinstance(value, bool):
        return NUMBER_EDITS
    return LIST_EDITS if isinstance(value, list) else {}


def fitted_names(model):
    return [name for name in vars(model) if name not in vars(clone(model))]


def edited(model, name, edit):
    model, value = copy.copy(model), copy.copy(vars(model)[name])
    vars(model)[name] = edits_for(value)[edit](value)
    return model


def each_edit(model, uses):
    """Of the attributes that stock's `uses(model)` reads. The others cannot matter."""
    read = set()

    def noting(self, name):
        if self is model:
            read.add(name)
        return object.__getattribute__(self, name)

    names, values = fitted_names(model), copy.deepcopy(vars(model))
    with mock.patch.object(type(model), "__getattribute__", noting):
        uses(model)
    vars(model).update(values)
    # A private number, such as a count of threads, is a setting of stock's own code.
    names = [name for name in names if name in read and not (name[0] == "_" and np.isscalar(values[name]))]
    return [(name, edit) for name in names for edit in edits_for(values[name])]


@querying
def test_a_query_after_an_edit(entry):
    X, y = entry.data()
    fitted, X, y = fit(entry, X, y), X[:20], None if y is None else y[:20]
    cases = [
        (*edit, method)
        for method in entry.methods[:2]
        for edit in each_edit(fitted, lambda model, method=method: use(model, method, X, y))
    ]
    assert cases

    def action(name, edit, method):
        return use(edited(fitted, name, edit), method, X, y)

    assert_as_stock_unless_declined(action, cases, within(entry.single_tolerance))


def _continues(entry):
    return entry.fits and (
        hasattr(entry.template, "partial_fit") or "warm_start" in entry.template.get_params()
    )


@entries(_continues)
def test_a_fit_that_continues_from_an_edit(entry):
    X, y = entry.data()
    fitted, X, y = fit(entry, X, y), X[:60], None if y is None else y[:60]

    def go_on(model):
        if hasattr(model, "partial_fit"):
            return model.partial_fit(X, y)
        more = {"n_estimators": model.n_estimators + 1} if hasattr(model, "n_estimators") else {}
        return model.set_params(warm_start=True, **more).fit(X, y)

    def action(name, edit):
        return use(go_on(edited(copy.deepcopy(fitted), name, edit)), entry.methods[0], X, y)

    cases = each_edit(copy.deepcopy(fitted), go_on)
    assert_as_stock_unless_declined(action, cases, within(entry.single_tolerance))


@fitting
def test_a_fresh_fit_ignores_every_edit(entry):
    X, y = entry.data()
    fitted = fit(entry, X, y)

    def action():
        model = quick(entry)
        vars(model).update({name: np.zeros((1, 2, 3), np.int8) for name in fitted_names(fitted)})
        return model.fit(X, y)

    assert_as_stock(action, [()], same_model(entry))


@pytest.mark.parametrize("part", ["nodes", "raw_left_cat_bitsets"])
def test_an_edited_histogram_tree(part):
    X, labels = samples.blobs()
    X = np.c_[X, labels]
    fitted = HistGradientBoostingRegressor(max_iter=2, categorical_features=[6]).fit(X, X[:, 0] + 9 * labels)
    retyped = {"float32": EDITS["float32"]} if part != "nodes" else {}
    names = ("another_axis", "list", "negative_strides", "unaligned", "byte_swapped")
    edits = {name: EDITS[name] for name in names} | retyped

    def action(edit):
        model = copy.deepcopy(fitted)
        tree = model._predictors[0][0]
        setattr(tree, part, edits[edit](getattr(tree, part)))
        return model.predict(X)

    assert fitted._predictors[0][0].raw_left_cat_bitsets.size
    assert_as_stock_unless_declined(action, product(edits), within(0))


@pytest.mark.parametrize("edit", ["shorter", "narrower", "empty"])
@pytest.mark.parametrize("part", [0, 1, 3], ids=["data", "order", "bounds"])
def test_a_search_tree_with_an_array_of_the_wrong_shape_is_an_error(part, edit):
    """Stock would read past its end."""
    X = samples.blobs()[0]
    model = NearestNeighbors().fit(X)
    state = list(model._tree.__getstate__())
    state[part] = np.ascontiguousarray(EDITS[edit](state[part]))
    model._tree.__setstate__(tuple(state))
    with never_stock(), pytest.raises((LeftToStock, ValueError)):
        model.kneighbors(X)
