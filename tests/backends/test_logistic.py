"""The logistic operations, against their definitions in double precision."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, special

from sklearnex_uxl.backends.native import logistic as native
from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.contract import CURRENT_CALL, NotFinite
from tests.comparison import assert_same


def run(kernel, *args, threads=2):
    token = CURRENT_CALL.set(type("Call", (), {"threads": threads}))
    try:
        return kernel(*args)
    finally:
        CURRENT_CALL.reset(token)


def problem(rows, columns, outputs, dtype=np.float64, scale=1.0, seed=0):
    random = np.random.default_rng(seed)
    X = (random.normal(size=(rows, columns)) * (random.random((rows, columns)) < 0.7)).astype(dtype)
    labels, weights = random.integers(max(outputs, 2), size=rows), random.uniform(0, 3, rows)
    model, direction = random.normal(size=(2, columns + 1, outputs)) / columns**0.5
    return X, labels.astype(dtype), weights.astype(dtype), model * scale, direction


def reference(X, labels, weights, model, direction):
    """The loss, its gradient, and the Hessian product. The binary loss has a first score of zero."""
    Z, outputs = np.c_[X, np.ones(len(X))], model.shape[1]
    scores, steps = (np.pad(Z @ each, ((0, 0), (int(outputs == 1), 0))) for each in (model, direction))
    logs = special.log_softmax(scores, axis=1)
    shares, truth = np.exp(logs), labels[:, None] == np.arange(logs.shape[1])
    curved = shares * (steps - (shares * steps).sum(axis=1, keepdims=True))
    weights = np.ones(len(X)) if weights is None else weights
    sums = (Z.T * weights @ each[:, -outputs:] for each in (shares - truth, curved))
    return -weights @ logs[truth], *sums


def stored(X, storage):
    if storage == "dense":
        return X
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(storage), X.indptr.astype(storage)
    return X


@settings(max_examples=12 * settings().max_examples)
@given(
    rows=st.integers(1, 200),
    columns=st.integers(1, 90) | st.sampled_from([600, 1100, 5000]),
    outputs=st.integers(1, 23) | st.just(1),
    dtype=st.sampled_from([np.float32, np.float64]),
    storage=st.sampled_from(["dense", "dense", "int32", "int64"]),
    scale=st.sampled_from([0, 1, 30, 3000]),
    weighted=st.booleans(),
)
def test_loss_gradient_and_curvature(rows, columns, outputs, dtype, storage, scale, weighted):
    X, labels, weights, model, direction = problem(rows, columns, outputs, dtype, scale)
    weights = weights if weighted else None
    value, gradient, product = reference(X, labels, weights, model, direction)
    sums = run(native.logistic_loss, stored(X, storage), labels, weights, model)
    curved = run(native.logistic_curvature, stored(X, storage), weights, model, direction)
    rounding = 30 * float(np.finfo(dtype).eps) * (1 + scale) * rows
    assert sums.value == pytest.approx(value, abs=rounding)
    np.testing.assert_allclose(sums.gradient, gradient, rtol=0, atol=rounding)
    np.testing.assert_allclose(curved, product, rtol=0, atol=rounding)


@pytest.mark.parametrize("storage", ["dense", "int32"])
@pytest.mark.parametrize("outputs", [1, 7])
def test_sums_merge_and_ignore_the_thread_count(storage, outputs):
    X, labels, weights, model, direction = problem(20_001, 33, outputs)

    def of(rows, threads=2):
        data = stored(X[rows], storage), labels[rows], weights[rows]
        return run(native.logistic_loss, *data, model, threads=threads)

    alone, together = of(slice(None), 1), of(slice(None), 5)
    assert alone.value == together.value
    np.testing.assert_array_equal(alone.gradient, together.gradient)
    merged = of(slice(7_000)).merge(of(slice(7_000, None)))
    value, gradient, _ = reference(X, labels, weights, model, direction)
    for sums in (together, merged):
        assert sums.value == pytest.approx(value, rel=1e-13)
        assert_same(sums.gradient, gradient, 1e-12)


@pytest.mark.parametrize("score", [1e-9, 0.3, 0.9, 5, 40, 300])
def test_a_well_classified_row_keeps_the_digits_of_its_small_loss(score):
    sums = run(native.logistic_loss, np.ones((1, 1)), np.ones(1), None, np.array([[score], [0.0]]))
    np.testing.assert_allclose(sums.value, np.logaddexp(0, -score), rtol=1e-14)
    np.testing.assert_allclose(sums.gradient, -special.expit(-score), rtol=1e-14)


@pytest.mark.parametrize("storage", ["dense", "int32"])
@pytest.mark.parametrize("outputs", [1, 3])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_data_that_is_not_finite_is_noticed(storage, outputs, value):
    X, labels, _, model, _ = problem(100, 5, outputs)
    X[99, 4] = value
    with pytest.raises(NotFinite):
        run(native.logistic_loss, stored(X, storage), labels, None, model)


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 5, -1), ("indices", 5, 5), ("indptr", 0, -1), ("indptr", 70, 0), ("indptr", -1, 10**6)],
)
def test_a_damaged_sparse_matrix_is_refused(part, place, value):
    X, labels, _, model, _ = problem(100, 5, 1)
    X = stored(X, "int32")
    getattr(X, part)[place] = value
    with pytest.raises(ValueError, match="sparse"):
        run(native.logistic_loss, X, labels, None, model)


@pytest.mark.parametrize("wrong", range(6))
def test_the_kernel_checks_every_shape(wrong):
    arguments = [*problem(10, 4, 2)[:4], np.empty((0, 0)), np.empty((5, 2))]
    arguments[wrong] = np.ones((3, 2)) if wrong == 4 else arguments[wrong][:-1]
    with pytest.raises(ValueError, match="wrong shape"):
        kernels().logistic_dense(*arguments, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("outputs", [1, 3, 20])
def test_probabilities_are_right_down_to_the_subnormal_numbers(dtype, outputs):
    random, limits = np.random.default_rng(0), np.finfo(dtype)
    scores = (random.normal(size=(1001, outputs)) * np.geomspace(0.01, 2000, 1001)[:, None]).astype(dtype)
    ours = run(native.class_probabilities, scores)
    if outputs == 1:
        np.testing.assert_array_equal(ours[:, 0], 1 - ours[:, 1])
    expected = special.expit(scores) if outputs == 1 else special.softmax(scores, axis=1)
    assert ours.dtype == dtype
    np.testing.assert_allclose(ours[:, -outputs:], expected, 20 * limits.eps, 4 * limits.smallest_subnormal)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("outputs", [2, 5, 40])
def test_the_best_class_is_the_first_of_a_tie(dtype, outputs):
    scores = np.random.default_rng(0).integers(-9, 0, (20_001, outputs)).astype(dtype)
    np.testing.assert_array_equal(run(native.best_classes, scores), scores.argmax(axis=1))
