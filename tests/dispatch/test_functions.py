"""Overrides of functions: the user's calls are taken, and scikit-learn's own are left alone."""

import inspect
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import sklearn
from sklearn.cluster import OPTICS, AffinityPropagation
from sklearn.decomposition import KernelPCA
from sklearn.linear_model import SGDClassifier
from sklearn.metrics import (
    davies_bouldin_score,
    pairwise,
    pairwise_distances,
    pairwise_distances_chunked,
)
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

from sklearnex_uxl import accelerated, config_context, explain, profile
from sklearnex_uxl.patching.catalogue import FUNCTIONS
from tests import samples
from tests.comparison import eagerly, on
from tests.subprocesses import in_fresh_python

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
        lambda: KernelPCA(2, kernel="rbf").fit(X).transform(X),
        lambda: KernelPCA(2, kernel="poly", n_jobs=2).fit_transform(X),
        lambda: AffinityPropagation(random_state=0).fit(X).affinity_matrix_,
        lambda: OPTICS(metric="euclidean").fit(X).reachability_,
        lambda: NearestCentroid().fit(X, LABELS).predict(X),
        lambda: davies_bouldin_score(X, LABELS),
        lambda: np.vstack(list(pairwise_distances_chunked(X, working_memory=0.01))),
        lambda: pairwise.nan_euclidean_distances(X),
        lambda: GaussianNB().fit(X, LABELS).score(X, LABELS),
        lambda: SGDClassifier(early_stopping=True, random_state=0).fit(X, LABELS).coef_,
    ],
)
def test_stocks_own_calls_are_stock_and_unrecorded_even_under_strict(action):
    expected = action()
    with eagerly(strict=True) as report:
        np.testing.assert_array_equal(action(), expected)
    assert not [call for call in report.calls if call.method == "__call__"]


def test_the_consumer_of_stocks_generator_and_a_users_metric_are_accelerated():
    def scorer(model, X, y):
        return rbf_kernel(X).sum()

    with eagerly() as report:
        for chunk in pairwise_distances_chunked(X, working_memory=0.025):
            rbf_kernel(chunk)
        cross_val_score(GaussianNB(), X, LABELS, scoring=scorer, cv=2)
    assert [(call.estimator, call.backend) for call in report.calls] == [("rbf_kernel", "native")] * 4


@in_fresh_python()
def test_a_module_that_is_imported_after_the_patch_has_its_calls_marked():
    assert "sklearn.semi_supervised" not in sys.modules
    with eagerly(strict=True) as report:
        from sklearn.semi_supervised import LabelSpreading

        LabelSpreading().fit(X, LABELS)
    assert not report.calls


def test_no_caller_imports_a_function_where_the_search_for_callers_does_not_look():
    """That search reads only the modules that hold one of the names."""
    pattern = re.compile(rf"^ +from .* import .*\b({'|'.join(FUNCTIONS)})\b", re.MULTILINE)
    files = (path for path in Path(sklearn.__file__).parent.rglob("*.py") if "tests" not in path.parts)
    assert [path.name for path in files if pattern.search(path.read_text("utf-8"))] == []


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
