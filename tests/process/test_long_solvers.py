"""Ctrl-C inside the kernels that hold a whole solver, or a whole document."""

import signal
from functools import partial

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.svm import LinearSVC

from tests.comparison import eagerly
from tests.process.test_stress import lateness_of_ctrl_c
from tests.subprocesses import in_fresh_python, python


@in_fresh_python()
def test_ctrl_c_stops_work_that_would_take_hours():
    signal.signal(signal.SIGINT, signal.default_int_handler)
    X, y = np.random.default_rng(0).random((2_000, 30)) * 1e3, np.arange(2_000) % 3
    endless = {"max_iter": 10**9, "tol": 1e-300}
    models = [
        LinearSVC(loss="hinge", C=1e6, **endless),
        LinearSVC(penalty="l1", **endless),
        LogisticRegression(solver="saga", **endless),
        SGDClassifier(max_iter=10**9, tol=None),
        LatentDirichletAllocation(mean_change_tol=0, max_doc_update_iter=10**9),
    ]
    actions = [partial(model.fit, X, y) for model in models]
    for kind in CountVectorizer, HashingVectorizer:
        actions.append(
            partial(kind(analyzer="char", ngram_range=(10**6, 10**6)).fit_transform, ["ab" * 10**6])
        )
    with eagerly():
        assert None not in [lateness_of_ctrl_c(action, 0.3) for action in actions]


IN_A_DAEMON = """
import itertools, threading, time, sklearnex_uxl
from sklearn.feature_extraction.text import CountVectorizer
sklearnex_uxl.patch_sklearn(verbose=False)
model = CountVectorizer().fit(["one two"])
threading.Thread(target=model.transform, args=[itertools.repeat("three four")], daemon=True).start()
time.sleep(0.2)
"""


def test_python_exits_silently_while_a_daemon_thread_reads_documents():
    assert python("-c", IN_A_DAEMON).stderr == ""
