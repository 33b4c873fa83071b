import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_kernels

import onedal_bindings as dal
from tests.samples import blobs

pytestmark = pytest.mark.onedal

X, LABELS = blobs(classes=2, spread=0.5)
X[:, 1:][X[:, 1:] < 0] = 0


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_rows_give_what_dense_ones_do(kernel):
    function, rows = {"kernel": kernel, "gamma": 0.02}, sparse.csr_array(X)
    found = []
    for matrix in X, rows:
        machine = dal.svc_train(matrix, 2.0 * LABELS - 1, np.ones(len(X)), tolerance=1e-7, **function)
        found.append(dal.svm_decide(matrix, matrix[machine.support], machine.coefficients, **function))
    np.testing.assert_allclose(*found, atol=1e-4)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("count", [1, 129, 257, 1025, 2049])
def test_a_last_block_of_one_row_is_right(kernel, form, count):
    rows, factors = np.resize(X, (count, 6)), np.cos(np.arange(count))
    found = dal.svm_decide(form(rows), form(rows[::-1]), factors, kernel=kernel, gamma=0.1)
    expected = pairwise_kernels(rows, rows[::-1], kernel, filter_params=True, gamma=0.1) @ factors
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("part", "place", "value"),
    [("indices", 0, 6), ("indices", 0, -1), ("indices", 1, 0), ("indptr", 1, 0), ("data", 0, np.nan)],
)
def test_a_broken_sparse_matrix_is_refused(part, place, value):
    rows = sparse.csr_array(np.ones((4, 6)))
    assert rows.has_canonical_format
    getattr(rows, part)[place] = value
    with pytest.raises(ValueError, match=r"ind|sparse row|NaN"):
        dal.svm_decide(rows, sparse.csr_array(X), np.ones(len(X)), kernel="rbf")
