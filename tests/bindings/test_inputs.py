import sys
import threading
import tracemalloc

import numpy as np
import pytest

import onedal_bindings as dal
from onedal_bindings import _library
from tests.samples import blobs

pytestmark = pytest.mark.onedal


CALLS = {
    "covariance": lambda X: dal.covariance(X).matrix,
    "column_statistics": lambda X: dal.column_statistics(X).scatter,
    "kmeans_assign": lambda X: dal.kmeans_assign(X, X[:3]),
    "linear_predict": lambda X: dal.linear_predict(X, X[:1], np.zeros(1)),
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", CALLS)
def test_contiguous_input_is_not_copied(name, order):
    X = np.asarray(blobs(20_000, 50)[0], order=order)
    tracemalloc.start()
    try:
        CALLS[name](X)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 10
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("labels", "bounds", "options", "message"),
    [
        ([1, 2, 1, 2], [1, 1, 1, 1], {}, "labels must hold"),
        ([1, -1, 1, -1], [1, 0, 1, 1], {}, "bounds must be positive"),
        ([1, -1, 1], [1, 1, 1, 1], {}, "labels must have the shape"),
        ([1, -1, 1, -1], [1, 1, 1, 1], {"kernel": "cubic"}, "linear, poly, rbf, sigmoid"),
        ([1, -1, 1, -1], [1, 1, 1, 1], {"threads": 0}, "at least 1"),
    ],
)
def test_what_would_hang_the_solver_is_refused(labels, bounds, options, message):
    with pytest.raises(ValueError, match=message):
        dal.svc_train(np.eye(4), np.array(labels), np.array(bounds), **{"kernel": "rbf", **options})


def test_onedals_own_errors_become_exceptions():
    with pytest.raises(ValueError, match="column count"):
        _library.extension().kmeans_assign(
            _library.target(1), np.eye(4), np.eye(3), np.empty((4, 1), np.int32)
        )


def test_another_thread_runs_during_a_call():
    X, means, matrix = np.ones((4000, 400)), np.empty((1, 400)), np.empty((400, 400))
    covariance, target, go, ran = _library.extension().covariance, _library.target(1), threading.Event(), []
    other = threading.Thread(target=lambda: go.wait() and ran.append(True))
    other.start()
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so this thread keeps the GIL unless the call gives it up
    try:
        go.set()
        assert any(covariance(target, X, False, means, matrix) or ran for _ in range(100))
    finally:
        sys.setswitchinterval(interval)
        other.join()
