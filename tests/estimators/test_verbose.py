"""A verbose estimator is accelerated, and prints stock's lines."""

import re

import numpy as np
import pytest
from sklearn.base import clone, is_regressor
from sklearn.cluster import KMeans
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.ensemble import BaggingClassifier, ExtraTreesRegressor, IsolationForest, RandomForestClassifier
from sklearn.linear_model import BayesianRidge, LassoCV, LogisticRegression, SGDClassifier, SGDRegressor
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from sklearnex_uxl.stock.version import RELEASE
from tests import samples
from tests.comparison import assert_same_model, on
from tests.system import c_library

pytestmark = pytest.mark.filterwarnings("ignore")
NUMBER = re.compile(r"-?\d+\.?\d*(?:e[-+]\d+)?")
TIME = re.compile(r"(elapsed:|time:|took|after(?= \d+ seconds)) *[\d.]+")
L1 = {"l1_ratio": 1} if RELEASE >= (1, 8) else {"penalty": "l1"}
MODELS = [
    RandomForestClassifier(60, verbose=1),
    ExtraTreesRegressor(3, verbose=3),
    BaggingClassifier(n_estimators=3, verbose=2),
    IsolationForest(n_estimators=3, verbose=2),
    *(KMeans(7, n_init=2, algorithm=algorithm, verbose=1) for algorithm in ("lloyd", "elkan")),
    KMeans(7, tol=0.05, verbose=1),
    KMeans(7, max_iter=2, verbose=1),
    LatentDirichletAllocation(2, max_iter=2, verbose=2),
    BayesianRidge(verbose=True),
    *(LassoCV(alphas=[1, 0.1], cv=2, verbose=level) for level in (1, 2)),
    SGDRegressor(verbose=1, eta0=1e-3, tol=0.1),
    SGDClassifier(verbose=1, penalty="elasticnet" if RELEASE >= (1, 8) else "l2", max_iter=9),
    SGDClassifier(verbose=1, early_stopping=True, n_iter_no_change=2),
    *(LogisticRegression(solver="saga", verbose=1, **rest) for rest in ({"max_iter": 3}, {"tol": 0.05})),
    *(
        LogisticRegression(solver="liblinear", verbose=1, **rest)
        for rest in ({}, {"dual": True, "C": 0.01}, L1)
    ),
    *(LinearSVC(C=0.01, verbose=1, **rest) for rest in ({}, {"loss": "hinge"}, {"penalty": "l1"})),
    LinearSVC(dual=True, max_iter=12, verbose=1),
    LinearSVR(C=0.01, verbose=1),
    *(kind(verbose=True) for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)),
    SVC(C=100, gamma=0.02, tol=1e-6, verbose=True),
    SVC(max_iter=20, verbose=True),
    *([SVC(probability=True, verbose=True)] if "probability" in SVC().get_params() else []),
]


def printed(capfd):
    """The words and the numbers on both streams. libsvm's are in C's buffer."""
    c_library().fflush(None)
    text = TIME.sub("", "".join(capfd.readouterr()))
    # Our threads build trees in any order.
    text = "\n".join(sorted(text.splitlines())) if "uilding" in text else text
    return NUMBER.sub("#", text), [float(each) for each in NUMBER.findall(text)]


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_it_prints_stocks_lines(model, capfd):
    X, y = samples.blobs(spread=1.0, classes=2 if getattr(model, "solver", "") == "liblinear" else 3)
    X, y = np.abs(X + 1), samples.targets(X) if is_regressor(model) else y
    model.set_params(**{"random_state": 0} if "random_state" in model.get_params() else {})
    expected = clone(model).fit(X, y)
    getattr(expected, "predict", len)(X)
    words, numbers = printed(capfd)
    with on("native", only=type(model).__name__):
        getattr(ours := clone(model).fit(X, y), "predict", len)(X)
    found = printed(capfd)
    assert found[0] == words != ""
    assert found[1] == pytest.approx(numbers, rel=2e-3, abs=2e-6)
    assert_same_model(ours, expected, 1e-7)


def test_a_solver_is_silent_again_afterwards(capfd):
    X, y = samples.blobs()
    with on("native"):
        SVC(verbose=True).fit(X, y)
        assert printed(capfd)[0]
        SVC().fit(X, y)
    assert not printed(capfd)[0]
