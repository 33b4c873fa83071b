"""The GPU's solver takes libsvm's very steps."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from sklearnex_uxl.backends.cuda import kernel_matrix, smo
from tests.comparison import assert_same, assert_same_model, outcome
from tests.cuda.running import KINDS, SCALE, on_gpu, table

ROWS = 150 * SCALE


def _same_fit(model, X, y, tolerance=1e-11, backend="cuda", **options):
    expected = clone(model)
    warned = outcome(lambda: expected.fit(X, y, **options))
    with on_gpu(backend=backend):
        assert outcome(lambda: model.fit(X, y, **options)) == warned
    assert_same(model.n_iter_, expected.n_iter_)
    assert_same_model(model, expected, tolerance)
    return model


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "sentinels"])
def test_svc(gpu, kind):
    X, y = table(kind, ROWS, 6, np.float32)
    _same_fit(SVC(gamma=0.1), X - 90 * (kind == "far"), y)


def test_where_libsvms_values_lose_digits_the_solution_is_another_within_tol(gpu):
    X, y = table("sentinels", ROWS, 6, np.float32, classes=2)
    model = SVC(gamma=0.1)
    with on_gpu():
        found = clone(model).fit(X, y)
    np.testing.assert_allclose(
        found.decision_function(X), model.fit(X, y).decision_function(X), 0, 2 * model.tol
    )


@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid"])
@pytest.mark.parametrize("kind", ["blobs", "counts"])
def test_other_kernels(gpu, kernel, kind):
    _same_fit(SVC(kernel=kernel, C=0.05, coef0=0.5), *table(kind, ROWS, 5, classes=2))


@pytest.mark.parametrize("model", [NuSVC(nu=0.3), SVR(), NuSVR(), OneClassSVM(nu=0.2)], ids=repr)
@pytest.mark.parametrize("kind", ["blobs", "dummies"])
def test_other_formulations_with_weights(gpu, model, kind):
    X, y = table(kind, ROWS, 7, classes=2)
    weights = np.random.default_rng(1).integers(4, size=len(y)) / 2
    y = y + X[:, 0] if "R" in type(model).__name__ else y
    _same_fit(clone(model), pd.DataFrame(X), y, sample_weight=weights)


LONG_SOLVES = [
    *itertools.product([SVC(C=30), NuSVR(C=2, tol=0.01), SVC(C=30, shrinking=False)], ["blobs", "counts"])
]
# The emulator takes milliseconds over a step. These two still shrink, and bring the variables back.
SHORTER_SOLVES = [(SVC(C=5), "counts"), (NuSVR(C=0.5, tol=0.01), "counts")]


@pytest.mark.parametrize(("model", "kind"), LONG_SOLVES if SCALE > 1 else SHORTER_SOLVES, ids=str)
def test_shrinking_in_several_blocks_and_launches(gpu, monkeypatch, model, kind):
    monkeypatch.setattr(smo, "_MOST_VARIABLES_ALONE", 100)
    monkeypatch.setattr(smo, "_MOST_STEPS_PER_LAUNCH", 333)
    X, y = table(kind, (600 if isinstance(model, SVC) else 300) * SCALE, 3, classes=2, seed=3)
    model = _same_fit(clone(model), X, (y + (np.arange(len(y)) % 7 == 0)) % 2)
    assert model.n_iter_ > 600


def test_max_iter_warns_and_stops_where_stock_does(gpu):
    assert _same_fit(SVC(max_iter=20), *table("blobs", ROWS, 3)).fit_status_ == 1


@pytest.mark.parametrize("kind", [SVC, NuSVC])
def test_probabilities_come_from_stocks_folds(gpu, kind):
    X, y = table("blobs", 50 * SCALE, 3, classes=2)
    y[0] = 2 if kind is SVC else y[0]  # one fold lacks this class
    with warnings.catch_warnings(action="ignore"):
        _same_fit(kind(probability=True, random_state=0), X, y, 1e-8)


@settings(max_examples=5)
@given(rows=st.integers(12, 70), classes=st.integers(2, 6), C=st.sampled_from([0.1, 3]))
def test_many_small_classes(gpu, rows, classes, C):
    X = table("counts", rows, 4, seed=rows)[0]
    _same_fit(SVC(C=C, class_weight="balanced"), X, np.arange(rows) % classes)


def test_values_in_doubt_are_libsvms(gpu, monkeypatch):
    settled, own = [], kernel_matrix._as_libsvm
    monkeypatch.setattr(
        kernel_matrix, "_as_libsvm", lambda *given: settled.append(len(given[0])) or own(*given)
    )
    X, y = table("blobs", 400, 6, classes=2)
    _same_fit(SVC(gamma=0.2), X + 30, y)
    assert settled[0] > 10


def test_device_arrays_are_not_copied(gpu):
    X, y = table("blobs", ROWS, 6)
    with on_gpu(target_offload="auto", allow_fallback_to_host=False):
        model = SVC(gamma=0.1).fit(gpu.array(X), gpu.array(y))
    assert_same_model(model, SVC(gamma=0.1).fit(X, y), 1e-11)


def test_a_matrix_that_does_not_fit_goes_to_the_host(gpu, monkeypatch):
    monkeypatch.setattr(kernel_matrix, "_MOST_MEMORY", 1e-9)
    _same_fit(SVC(), *table("blobs", ROWS, 6), backend="native")


def test_a_kernel_that_overflows_is_stocks_error(gpu):
    X, y = table("blobs", 60, 3, classes=2)
    model = SVC(kernel="poly", degree=30, gamma=10.0, max_iter=50)
    expected = outcome(lambda: model.fit(X, y))
    with on_gpu(backend="sklearn"):
        assert outcome(lambda: model.fit(X, y)) == expected
