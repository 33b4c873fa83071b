import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.model_selection import train_test_split

from tests.comparison import assert_same, declined, eagerly, on, outcome


@given(
    rows=st.integers(20, 500),
    tail=st.sampled_from([(), (1,), (3,), (200,), (4, 5)]),
    dtype=st.sampled_from(["f8", "f4", ">f8", "f2", "i8", "u1", "?"]),
    how=st.sampled_from(["shuffle", "stratify", "in order"]),
)
def test_the_parts_are_stocks(rows, tail, dtype, how):
    X = np.random.default_rng(rows).integers(200, size=(rows, *tail)).astype(dtype)
    options = {"shuffle": how != "in order", "stratify": np.arange(rows) % 3 if how == "stratify" else None}
    arrays, sources = (X, 2**60 + np.arange(rows)), [np.random.RandomState(0) for _ in range(2)]
    expected = train_test_split(*arrays, random_state=sources[0], **options)
    with on("native"):
        parts = train_test_split(*arrays, random_state=sources[1], **options)
    assert_same(parts, expected, 0)
    assert all(part.flags.owndata and part.flags.c_contiguous for part in parts)
    assert sources[0].random() == sources[1].random()


def test_other_containers_beside_an_array_are_split_by_stock():
    X = np.arange(120.0).reshape(40, 3)
    frame = pd.DataFrame(X, index=np.arange(40)[::-1] * 3)
    arrays = frame, X, csr_matrix(X), X.astype(object), X[:, ::2], X.tolist(), np.ma.masked_less(X, 9)
    expected = train_test_split(*arrays, random_state=0)
    with on("native"):
        parts = train_test_split(*arrays, random_state=0)
    pd.testing.assert_frame_equal(parts[0], expected[0])
    assert_same(parts[2:], expected[2:], 0)
    with declined("NumPy arrays"):
        train_test_split(frame)


@pytest.mark.parametrize(
    "arrays", [(), (np.ones(9), np.ones(8)), (np.ones(1),), (np.ones(0),), (np.ones(()),)]
)
def test_bad_input_gets_stocks_error(arrays):
    expected = outcome(lambda: train_test_split(*arrays))
    with eagerly():
        assert outcome(lambda: train_test_split(*arrays)) == expected
