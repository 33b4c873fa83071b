"""The ``progress`` setting."""

import re
import threading
import time

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.ensemble import (
    BaggingRegressor,
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.linear_model import LassoCV, LogisticRegression, SGDRegressor
from sklearn.mixture import GaussianMixture
from sklearn.neural_network import MLPRegressor
from sklearn.svm import LinearSVC

from sklearnex_uxl.dispatch import progress_bar
from tests import samples
from tests.comparison import assert_same_model, eagerly
from tests.process.test_stress import lateness_of_ctrl_c
from tests.subprocesses import python

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
X, Y = np.abs(samples.blobs()[0]), samples.blobs()[1]
FEW = {"max_iter": 3, "random_state": 0}


@pytest.fixture
def _at_once(monkeypatch):
    """Each fit waits until its bar has appeared."""
    showing = progress_bar.showing

    class Late:
        def __init__(self, call):
            self.block = showing(call)

        def __enter__(self):
            self.block.__enter__()
            time.sleep(0.05)

        def __exit__(self, *error):
            return self.block.__exit__(*error)

    monkeypatch.setattr(progress_bar, "DELAY", 0.0)
    monkeypatch.setattr(progress_bar, "showing", Late)


@pytest.mark.usefixtures("_at_once")
@pytest.mark.parametrize(
    ("model", "last"),
    [
        (RandomForestRegressor(7, random_state=0), "7/7 trees"),
        (BaggingRegressor(n_estimators=4, random_state=0), "4/4 trees"),
        (GradientBoostingRegressor(n_estimators=5, random_state=0), "/5 iterations"),
        (HistGradientBoostingRegressor(**FEW), "3/3 trees"),
        (KMeans(9, **FEW), "3/3 iterations"),
        (GaussianMixture(3, init_params="random", tol=0, **FEW), "3/3 iterations"),
        (LogisticRegression(**FEW), " 3 iterations"),
        (MLPRegressor(**FEW), "/3 epochs"),
        (NMF(2, **FEW), "6/6 updates"),
        (LatentDirichletAllocation(2, **FEW), "/3 iterations"),
        (LassoCV(cv=3), "3/3 paths"),
    ],
    ids=str,
)
def test_a_fit_counts_its_steps_and_gives_the_same_model(model, last, capsys):
    with eagerly():
        expected = type(model)(**model.get_params()).fit(X, Y)
    threads = threading.active_count()
    with eagerly(progress=True):
        assert_same_model(model.fit(X, Y), expected, 0)
    printed = capsys.readouterr()
    assert re.search(f"{type(model).__name__}.fit.*{last}", printed.err.split("\r")[-1]), printed.err
    assert not printed.out and threading.active_count() <= threads


@pytest.mark.usefixtures("_at_once")
@pytest.mark.parametrize(
    ("model", "unit"),
    [
        (SGDRegressor(max_iter=10**9, tol=None, eta0=1e-6), "epochs"),
        (LogisticRegression(solver="saga", max_iter=10**9, tol=1e-300, C=1e9), "epochs"),
        (LinearSVC(loss="hinge", C=1e6, max_iter=10**9, tol=1e-300), "iterations"),
    ],
    ids=str,
)
def test_a_solver_counts_from_inside_its_kernel_and_ctrl_c_closes_the_bar(model, unit, capsys):
    with eagerly(progress=True):
        assert lateness_of_ctrl_c(lambda: model.fit(X * 1e3, np.arange(len(X)) % 2), 1.5) is not None
    assert re.search(rf" [1-9][0-9/]* {unit} .*\n$", capsys.readouterr().err)


def test_a_quick_fit_shows_nothing(capsys):
    with eagerly(progress=True):
        KMeans(3).fit(X)
    assert capsys.readouterr() == ("", "")


def test_the_option_sets_it():
    code = "import sklearnex_uxl; print(sklearnex_uxl.get_config()['progress'])"
    assert python("-m", "sklearnex_uxl", "--progress", "-c", code).stdout == "True\n"
    assert (
        "must be 1 or 0"
        in python("-m", "sklearnex_uxl", "-c", "", status=2, SKLEARNEX_UXL_PROGRESS="yes").stderr
    )
