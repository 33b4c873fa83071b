"""Sizes past the kernels' index range are declined. The inputs stand in for them, and take no memory."""

from unittest import mock

import numpy as np
import pytest
from scipy.sparse import coo_array, csr_matrix
from sklearn.metrics import pairwise
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC

from sklearnex_uxl import explain
from sklearnex_uxl.backends.native import svm
from sklearnex_uxl.operations.contract import Declined
from sklearnex_uxl.operations.svm import KernelFunction
from sklearnex_uxl.patching.catalogue import FUNCTIONS
from tests.comparison import eagerly
from tests.estimators.test_awkward_input import fit
from tests.estimators.test_every_estimator import every_entry

pytestmark = pytest.mark.filterwarnings("ignore")

TOO_MANY = 2**30
SHAPES = [(TOO_MANY, 6), (300, TOO_MANY), (2**32 + 300, 6), (300, 2**32 + 6)]


def dense(shape):
    return np.broadcast_to(1.0, shape)


def assert_declined(record, because="rows or columns"):
    assert record.backend == "sklearn" and because in record.reason, record


@every_entry
def test_every_method_declines(entry):
    fitted = fit(entry, *entry.data())
    with eagerly():
        for shape in SHAPES:
            for method in ("fit",) * entry.fits + entry.methods:
                y = dense(shape[0]) if method in ("fit", "score") else None
                assert_declined(explain(fitted, dense(shape), y, method=method))
                assert_declined(explain(fitted, coo_array(shape), y, method=method), because="")


@pytest.mark.parametrize("name", [name for name in sorted(FUNCTIONS) if hasattr(pairwise, name)])
def test_pairwise_functions_decline_on_either_side(name):
    function = getattr(pairwise, name)
    with eagerly():
        for shape in SHAPES:
            small = dense((3, shape[1]))
            assert_declined(explain(function, dense(shape), small))
            assert_declined(explain(function, small, dense(shape)))


def test_a_search_among_too_many_fitted_rows_is_declined():
    model = NearestNeighbors(algorithm="brute").fit(np.eye(6))
    model._fit_X = dense((TOO_MANY, 6))
    with eagerly():
        assert_declined(explain(model, np.eye(6), method="kneighbors"))


def test_the_longest_axis_is_still_taken():
    with eagerly():
        assert explain(SVC(), dense((TOO_MANY - 1, 6)), dense(TOO_MANY - 1)).backend != "sklearn"


def test_an_svm_declines_more_sparse_entries_than_its_offsets_can_count():
    X = csr_matrix(np.eye(3))
    with mock.patch.object(csr_matrix, "nnz", 2**31), pytest.raises(Declined, match="32 bits"):
        svm.svm_dual(X, KernelFunction("rbf", 1.0, 0.0, 3), None, None)
