"""Overrides of functions: the user's calls are taken, and scikit-learn's own are left alone."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import sklearn
from sklearn.cluster import OPTICS, AffinityPropagation
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import pairwise, pairwise_distances, silhouette_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, explain, profile
from tests import samples
from tests.comparison import eagerly, on

X, LABELS = samples.blobs(80)


def test_a_function_stays_the_same_object():
    signature = inspect.signature(rbf_kernel)
    with on("native") as report:
        assert pairwise.rbf_kernel is rbf_kernel is pickle.loads(pickle.dumps(rbf_kernel))
        assert inspect.signature(rbf_kernel) == signature
        rbf_kernel(X=X)
        with sklearn.config_context(skip_parameter_validation=True):
            rbf_kernel(X)
    assert [(call.estimator, call.method) for call in report.calls] == [("rbf_kernel", "__call__")] * 2
    with profile() as report:
        rbf_kernel(X)
    assert not report.calls


@pytest.mark.parametrize(
    "action",
    [
        lambda: KernelRidge(kernel="rbf").fit(X, LABELS).predict(X),
        lambda: Nystroem(n_components=20, n_jobs=2, random_state=0).fit_transform(X),
        lambda: AffinityPropagation(random_state=0).fit(X).affinity_matrix_,
        lambda: OPTICS(metric="euclidean").fit(X).reachability_,
        lambda: NearestCentroid().fit(X, LABELS).predict(X),
        lambda: silhouette_score(X, LABELS, n_jobs=2),
    ],
)
def test_stocks_own_calls_are_stock_and_unrecorded_even_under_strict(action):
    expected = action()
    with eagerly(strict=True) as report:
        np.testing.assert_array_equal(action(), expected)
    assert not [call for call in report.calls if call.method == "__call__"]


def test_a_callback_inside_an_intercepted_call_is_unrecorded():
    with eagerly() as report:
        SVC(kernel=lambda A, B: rbf_kernel(A, B)).fit(X, LABELS)
    assert [call.estimator for call in report.calls] == ["SVC"]


def test_a_declined_call_makes_one_record():
    with accelerated(), profile() as report:
        pairwise_distances(X[:9], metric="cosine", n_jobs=2)
    assert [(call.estimator, call.backend) for call in report.calls] == [("pairwise_distances", "sklearn")]


def test_the_users_own_threads_are_accelerated():
    with accelerated(), profile() as report, ThreadPoolExecutor(2) as pool:
        list(pool.map(pairwise_distances, [samples.blobs(1000)[0]] * 3))
    assert [call.backend for call in report.calls] == ["native"] * 3


def test_strict_and_explain():
    with (
        accelerated(),
        config_context(strict=True),
        pytest.raises(RuntimeError, match=r"rbf_kernel.*too small"),
    ):
        rbf_kernel(X)
    assert "too small" in explain(rbf_kernel, X).reason
    assert explain(rbf_kernel, X, np.ones((100_000, 6))).backend == "native"
