import numpy as np
import pytest
from scipy import sparse

from sklearnex_uxl.backends.native import sparse_products
from sklearnex_uxl.operations.contract import Declined
from tests.comparison import assert_same

pytestmark = pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_array])


@pytest.fixture(autouse=True)
def three_threads(monkeypatch):
    monkeypatch.setattr(sparse_products, "thread_budget", lambda: 3)


@pytest.mark.parametrize("width", [1, 8, 19, 100])
def test_products_match_scipys(form, width):
    random = np.random.default_rng(0)
    X, B = form(random.poisson(0.3, (701, 300)).astype(float)), random.normal(size=(300, width))
    assert_same(sparse_products.sparse_product(X, B), X @ B, 1e-13)
    assert_same(sparse_products.sparse_gram_product(X, np.asfortranarray(B)), X.T @ (X @ B), 1e-13)


@pytest.mark.parametrize(("part", "value"), [("indices", -1), ("indices", 5), ("indptr", 99)])
def test_a_damaged_matrix_is_declined(form, part, value):
    X = form(np.ones((5, 5)))
    getattr(X, part)[2] = value
    with pytest.raises(Declined, match="sparse"):
        sparse_products.sparse_gram_product(X, np.ones((5, 2)))
