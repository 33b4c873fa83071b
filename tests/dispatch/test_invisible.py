"""Nothing of ours shows in a stored method, or in the place that a warning names."""

import pickle
import warnings

import cloudpickle
import dill
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances
from sklearn.neighbors import LocalOutlierFactor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from sklearnex_uxl import accelerated
from sklearnex_uxl.patching.hooks import Hook
from sklearnex_uxl.stock.frames import uncounted
from tests.comparison import on, outcome
from tests.samples import blobs
from tests.subprocesses import python

X, LABELS = blobs(100)

LOAD = """
import pickle, sys
sys.modules["sklearnex_uxl"] = None
X, methods, expected = pickle.load(open(sys.argv[1], "rb"))
print([bool(abs(method(X) - each).max() < 1e-6) for method, each in zip(methods, expected)])
"""


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("library", [pickle, cloudpickle, dill], ids=lambda library: library.__name__)
@pytest.mark.parametrize("when", ["patched", "afterwards"])
def test_a_stored_method_loads_without_this_package(library, when, tmp_path):
    svc, forest = SVC(probability=True).fit(X, LABELS), RandomForestClassifier(2).fit(X, LABELS)
    outliers, scaler = LocalOutlierFactor(novelty=True).fit(X), StandardScaler().fit(X)
    with accelerated():
        # The first two are made afresh by a descriptor, so cloudpickle and dill store their code.
        methods = (
            svc.predict_proba,
            outliers.predict,
            forest.predict_proba,
            scaler.transform,
            pairwise_distances,
        )
        contents = X, methods, [method(X) for method in methods]
        stored = library.dumps(contents)
    stored = library.dumps(contents) if when == "afterwards" else stored
    assert b"sklearnex" not in stored
    (tmp_path / "file").write_bytes(stored)
    assert python("-c", LOAD, tmp_path / "file").stdout == f"{[True] * 5}\n"


def test_a_method_that_was_stored_before_the_patch_gains():
    predict = SVC().fit(X, LABELS).predict
    with on("native"):
        predict(X)


@pytest.mark.parametrize("level", [1, 2, 3])
def test_a_hook_changes_neither_arguments_nor_the_line_that_a_warning_names(level):
    def function(a, /, b, c=3, *, d, e=5, **others):
        warnings.warn("here", stacklevel=level)
        return a, b, c, d, e, others

    def called():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = (lambda: function(1, d=4, b=2, a=6))()
        return result, caught[0].filename, caught[0].lineno

    expected, seen = called(), []
    Hook(function, lambda original: uncounted(lambda *a, **k: seen.append(a) or original(*a, **k))).install()
    assert called() == expected
    assert seen == [(1, 2)]


def test_a_declined_calls_warning_names_stocks_file():
    def places():
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            RandomForestClassifier(2, ccp_alpha=0.01).fit(X, LABELS[:, np.newaxis])
        return [(each.filename, each.lineno) for each in caught]

    expected = places()
    with accelerated():
        assert places() == expected != []


def test_an_accelerated_calls_warning_names_stocks_file():
    def fit():
        DecisionTreeClassifier().fit(X, np.arange(len(X)))

    expected = outcome(fit)
    with on("native"):
        assert outcome(fit) == expected
