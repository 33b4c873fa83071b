"""A fork never falls inside an import of ours, whose lock the child would wait for without end."""

import os
import sys
import threading

from sklearn.datasets import load_digits
from sklearn.decomposition import PCA

from sklearnex_uxl import config_context, patch_sklearn
from sklearnex_uxl.dispatch import forks
from tests.comparison import both_backends
from tests.process.cases import cases
from tests.process.test_stress import in_forked_child, run
from tests.subprocesses import in_fresh_python
from tests.system import not_windows


@both_backends
@in_fresh_python()
def test_each_import_during_a_call_delays_forks(backend):
    patch_sklearn()
    every, exposed, delayed = [(case, case.data()) for case in cases(backend)], [], []

    class Watch:
        @staticmethod
        def find_spec(name, *_):
            if name.startswith(("sklearnex_uxl", "onedal_bindings")):
                (delayed if threading.get_ident() in forks._delaying else exposed).append(name)

    sys.meta_path.insert(0, Watch)
    for case, data in every:
        run(case, *data)
    with config_context(verify=True, progress=True):
        run(every[0][0], *every[0][1])
    assert delayed
    assert not exposed, exposed


@not_windows("fork")
@in_fresh_python(OPENBLAS_NUM_THREADS="1")
def test_a_fork_waits_for_a_family_that_another_thread_is_loading():
    X, half_imported, forking = load_digits().data, threading.Event(), threading.Event()
    family = "sklearnex_uxl.estimators.decomposition.pca"

    def pause(event, arguments):
        if event == "import" and family in sys.modules and not half_imported.is_set():
            half_imported.set()
            forking.wait()

    patch_sklearn()
    assert family not in sys.modules
    sys.addaudithook(pause)
    os.register_at_fork(before=forking.set)
    threading.Thread(target=PCA(2).fit, args=(X,)).start()
    assert half_imported.wait(60)
    in_forked_child(lambda: PCA(2).fit(X))
