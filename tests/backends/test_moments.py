import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sklearnex_uxl.operations.contract import Declined, NotFinite
from sklearnex_uxl.operations.moments import ColumnMoments, Moments, column_moments, moments, project
from tests.backends.operating import operating
from tests.comparison import both_backends
from tests.samples import blobs, targets, weights

matrices = st.builds(
    lambda rows, columns, dtype, order, offset, seed: np.asarray(
        blobs(rows, columns, seed=seed)[0] + offset, dtype, order
    ),
    st.integers(3, 3000),
    st.integers(1, 110),
    st.sampled_from([np.float32, np.float64]),
    st.sampled_from("CF"),
    st.sampled_from([0, 1e4]),
    st.integers(0, 99),
)


def assert_close(found, expected, dtype):
    np.testing.assert_allclose(found, expected, atol=100 * np.finfo(dtype).eps * np.abs(expected).max())


@both_backends
@given(X=matrices, weighted=st.booleans(), with_targets=st.booleans(), in_double=st.booleans())
def test_moments_of_chunks_merge_into_those_of_the_whole(backend, X, weighted, with_targets, in_double):
    Y, w = targets(X, 2) if with_targets else None, weights(len(X)) if weighted else None
    Z = np.hstack([X, Y] if with_targets else [X], dtype=float)
    mean = np.average(Z, axis=0, weights=w)
    scatter = (Z - mean).T * (w if weighted else 1) @ (Z - mean)
    with operating(backend):
        parts = [
            moments(
                *(None if each is None else each[rows] for each in (X, Y, w)),
                centre=True,
                in_double=in_double,
            )
            for rows in (slice(2), slice(2, None))
        ]
    found, precision = functools.reduce(Moments.merge, parts), float if in_double else X.dtype
    assert_close(found.mean, mean, precision)
    np.testing.assert_allclose(
        found.scatter, scatter, atol=max(1e-11, 100 * np.finfo(precision).eps) * scatter.max()
    )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_every_narrow_width_over_several_tasks(dtype, order):
    whole, w = np.asarray(blobs(17_001, 25)[0] + 100, dtype), weights(17_001)
    for columns in range(1, 25):
        X, Y = np.asarray(whole[:, :columns], order=order), whole[:, -1:].astype(float)
        with operating("native"):
            found = moments(X, Y, w, centre=True, in_double=False)
        assert_close(found.scatter, np.cov(np.hstack([X, Y]).T, aweights=w, ddof=0) * w.sum(), dtype)


@both_backends
def test_moments_when_the_sampled_rows_mislead(backend):
    X = np.c_[1e8 + blobs(1401, 1)[0], np.full(1401, 0.1)]
    w = np.ones(len(X))
    X[::100, 0], w[::100] = 0, 1e-30
    with operating(backend):
        found = moments(X, None, w, centre=True, in_double=True)
    assert found.scatter[0, 0] == pytest.approx(X[w == 1, 0].var() * (w == 1).sum(), rel=1e-9)
    assert not found.scatter[1].any()


@both_backends
@pytest.mark.parametrize(
    ("value", "refusal"), [(np.nan, NotFinite), (np.inf, NotFinite), (1e200, NotFinite), (1e-170, Declined)]
)
def test_moments_refuse_what_cannot_be_squared(backend, value, refusal):
    X = blobs()[0] * [0, 1, 1, 1, 1, 1]
    X[7, 0] = value
    with operating(backend), pytest.raises(refusal):
        moments(X, None, None, centre=True, in_double=False)


@both_backends
@given(X=matrices)
def test_column_moments(backend, X):
    with operating(backend):
        found = ColumnMoments.merge(column_moments(X[:2], None), column_moments(X[2:], None))
    np.testing.assert_allclose(found.mean, X.mean(axis=0, dtype=float), rtol=1e-9)
    np.testing.assert_allclose(found.scatter / len(X), X.var(axis=0, dtype=float), rtol=1e-9)
    np.testing.assert_array_equal([found.lowest, found.highest], [X.min(axis=0), X.max(axis=0)])


@both_backends
@given(X=matrices, outputs=st.sampled_from([1, 2, 7, 100]))
def test_project(backend, X, outputs):
    directions = blobs(outputs, X.shape[1])[0].astype(X.dtype)
    origin, bias = X[0], directions[:, 0]
    with operating(backend):
        found = project(X, origin, directions, bias)
    assert found.dtype == X.dtype
    assert_close(found, (X.astype(float) - origin) @ directions.T + bias, X.dtype)


@pytest.mark.parametrize("dtypes", ["ff", "fd", "dd"])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize(
    ("columns", "outputs"),
    [(1, 1), (2, 1), (3, 1), (4, 1), (7, 4), (200, 2), (2, 200), (30, 128), (5, 67), (20, 20)],
)
def test_each_way_to_project_is_right_and_finds_nan(columns, outputs, order, dtypes):
    X = blobs(2_101, columns)[0].astype(dtypes[0], order)
    directions = blobs(outputs, columns)[0].astype(dtypes[1])
    origin, bias = X[0].copy(), directions[:, 0]
    with operating("native"):
        found = project(X, origin, directions, bias)
        assert_close(found, (X.astype(float) - origin) @ directions.T + bias, found.dtype)
        for row, value in (0, np.nan), (-1, np.inf):
            spoilt = X.copy(order)
            spoilt[row, -1] = value
            with pytest.raises(NotFinite):
                project(spoilt, origin, directions, bias)
