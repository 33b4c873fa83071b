"""The ``verify`` setting, and ``--verify``."""

import copy
import json
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import cross_val_score, train_test_split
from sklearn.neighbors import KernelDensity
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearnex_uxl import profile
from sklearnex_uxl.backends.native import NativeBackend
from sklearnex_uxl.dispatch.verification import rerun
from sklearnex_uxl.dispatch.verification.gaps import gaps
from sklearnex_uxl.operations.contract import Backend
from tests import samples
from tests.comparison import assert_same, eagerly
from tests.dispatch import loopback
from tests.estimators.test_every_estimator import use
from tests.subprocesses import python
from tests.system import not_windows
from tests.table import ENTRIES

X, Y = samples.blobs(spread=1.0)
SOUND = {"equal", "within rounding", "as documented"}


class Wrong(Backend):
    """The native kernels, with one part in ten thousand added to projections and means."""

    priority, dtypes = 100, ("float64",)

    def kernel(self, operation):
        spoil = {
            "project": lambda found: found * 1.0001,
            "moments": lambda found: replace(found, mean=found.mean * 1.0001),
        }.get(operation)
        right = NativeBackend().kernel(operation)
        return spoil and right._replace(run=lambda *args, **kwargs: spoil(right.run(*args, **kwargs)))


def verdicts(report):
    return [(f"{check.estimator}.{check.method}", check.verdict) for check in report.checks]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_every_estimator_passes(entry, dtype):
    X, y = entry.data()
    with eagerly(verify=True) as report:
        model = entry.model().fit(X := X.astype(dtype), y)
        for method in entry.methods:
            use(model, method, X, y)
    found = {check.verdict for check in report.checks if "own code" not in check.where}
    assert found <= SOUND and report.checks, report.checks


@pytest.mark.parametrize("model", [Ridge(), LinearRegression(), PCA(2)], ids=str)
def test_a_wrong_backend_is_caught(model):
    method = "transform" if isinstance(model, PCA) else "predict"
    with loopback.installed(wrong=Wrong), eagerly(verify=True), profile() as report:
        getattr(model.fit(X, Y), method)(X)
    assert [(check.backend, check.verdict) for check in report.checks] == [("wrong", "DIFFERENT")] * 2
    assert report.checks[1].gap == pytest.approx(1e-4, rel=0.01) and report.checks[1].where == "the result"
    assert json.loads(report.to_json())["checks"][0]["stock_seconds"] > 0


PLANTED = """
import numpy as np, sklearnex_uxl, sys
from sklearn.linear_model import Ridge
from tests.dispatch import loopback, test_verify as t
left_open = open(sys.argv[1], "w")
with loopback.installed(**({"wrong": t.Wrong} if sys.argv[2] else {})):
    with sklearnex_uxl.config_context(policy="always", **eval(sys.argv[3])):
        Ridge().fit(t.X, t.Y)
print("it ran to its end", file=left_open)
"""


@pytest.mark.parametrize(("option", "setting"), [(["--verify"], "{}"), ([], "{'verify': True}")])
@pytest.mark.parametrize(
    ("planted", "status", "verdict"), [("yes", 120, "1 DIFFERENT"), ("", 0, "1 within rounding")]
)
def test_only_a_real_difference_fails_the_program(option, setting, planted, status, verdict, tmp_path):
    done = python(
        "-m", "sklearnex_uxl", *option, "-c", PLANTED, tmp_path / "out", planted, setting, status=status
    )
    assert done.stderr.endswith(f"Distinct accelerated calls, beside stock: {verdict}.\n")
    assert (tmp_path / "out").read_text() == "it ran to its end\n"


IN_A_POOL = """
import multiprocessing, sys, sklearnex_uxl
from sklearn.linear_model import Ridge
from tests.dispatch import loopback, test_verify as t
def fit():
    with loopback.installed(wrong=t.Wrong), sklearnex_uxl.config_context(policy="always"):
        Ridge().fit(t.X, t.Y)
(child := multiprocessing.get_context("fork").Process(target=fit)).start()
child.join()
"""


@not_windows("fork")
def test_a_difference_in_another_process_fails_the_program_too():
    assert "1 DIFFERENT" in python("-m", "sklearnex_uxl", "--verify", "-c", IN_A_POOL, status=120).stderr


@pytest.mark.parametrize("kind", [sparse.dok_matrix, sparse.lil_array, sparse.coo_array])
def test_any_sparse_format(kind):
    with eagerly(verify=True) as report:
        LogisticRegression().fit(kind(X), Y)
    assert report.checks and {check.verdict for check in report.checks} <= SOUND


def test_other_threads_keep_their_warnings_during_a_rerun():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        before = list(warnings.filters)
        with rerun._unnoticed(None), ThreadPoolExecutor() as pool:
            warnings.warn("stock's", stacklevel=1)
            pool.submit(warnings.warn, "the program's").result()
        assert warnings.filters == before
    assert [str(each.message) for each in caught] == ["the program's"]


def test_the_program_notices_nothing(capfd):
    def program():
        np.random.seed(0)
        own, data = np.random.RandomState(1), X.copy()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            results = [
                train_test_split(X),
                KMeans(3).fit(X),
                RandomForestClassifier(3, random_state=own).fit(X, Y).predict(X),
                StandardScaler(copy=False).fit(data).transform(data),
                LogisticRegression(max_iter=1).fit(X, Y),
                SVC(verbose=True).fit(X, Y),
                Ridge().fit(pd.DataFrame(X), Y),
            ]
        draws = np.random.random(), own.random()
        return results, data, draws, [str(each.message) for each in caught], capfd.readouterr().out

    with eagerly() as plain:
        expected = program()
    with eagerly(verify=True), profile() as report:
        assert_same(program(), expected, 0)
    assert {verdict for _, verdict in verdicts(report)} <= SOUND and len(report.checks) >= 9
    assert [call.estimator for call in report.calls] == [call.estimator for call in plain.calls]
    assert json.loads(report.to_json())["seconds"]["verifying"] > 0


def test_a_repeat_is_not_checked_again_but_other_data_and_another_fit_are():
    model = Ridge(0.123)
    with eagerly(verify=True) as report:
        for targets in Y, Y + 1.0:
            model.fit(X, targets)
            for rows in X, X.copy(), X + 1:
                model.predict(rows)
    assert [check.method for check in report.checks] == ["fit", "predict", "predict"] * 2


def test_the_programs_code_and_iterators_are_not_run_again():
    seen, texts = [], ["one two", "two three"] * 9
    with eagerly(verify=True) as report:
        assert CountVectorizer().fit_transform(iter(texts)).shape == (18, 3)
        CountVectorizer(preprocessor=lambda text: seen.append(text) or text).fit_transform(texts)
    assert seen == texts and {check.verdict for check in report.checks} == {"not checked"}


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_the_fits_of_a_search_are_checked(n_jobs):
    with eagerly(verify=True) as report:
        cross_val_score(SVC(C=2 + (n_jobs or 0)), X, Y, cv=3, n_jobs=n_jobs)
    assert [name for name, verdict in verdicts(report) if verdict in SOUND].count("SVC.fit") == 3


def test_what_stocks_rounding_spoils_is_not_blamed_on_us():
    with eagerly(verify=True) as report:
        PCA(2).fit((X + 1e4).astype(np.float32))
    assert report.checks[0].verdict == "as documented" and report.checks[0].gap > 0.01


def test_a_densitys_far_tail_is_a_documented_difference():
    with eagerly(verify=True) as report:
        KernelDensity().fit(samples.blobs()[0]).score_samples(30 * X)
    assert verdicts(report) == [("KernelDensity.score_samples", "as documented")]


_FORMS = {
    "array": lambda values: values,
    "sparse": sparse.csr_array,
    "frame": pd.DataFrame,
    "nested": lambda values: {"a": [tuple(values.tolist())]},
    "records": lambda values: np.rec.fromarrays(values.T).view(np.ndarray),
    "labels": lambda values: values.astype(str),
    "objects": lambda values: values.astype(object),
}


@given(
    form=st.sampled_from(sorted(_FORMS)),
    place=st.integers(0, 11),
    value=st.sampled_from([0.0, np.nan, np.inf, 2.5]),
)
def test_any_changed_value_makes_a_gap(form, place, value):
    changed = (values := np.arange(1.0, 13).reshape(4, 3)).copy()
    changed.flat[place] = value
    stock = {"a": _FORMS[form](values)}
    assert not gaps(copy.deepcopy(stock), stock, 1e-5)
    assert gaps({"a": _FORMS[form](changed)}, stock, 1e-5)["a"].size > 1e-2
