"""Running code on a named backend, and comparing what it gives with what stock gives."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from sklearnex_uxl import accelerated, config_context
from sklearnex_uxl.dispatch.profile import Recording, recording

both_backends = pytest.mark.parametrize("backend", ["onedal", "native"])


class Calls(Recording):
    def __repr__(self):
        return "\n".join(map(str, self.calls))


@contextmanager
def eagerly(backend="auto", **settings):
    """Accelerate the block at any size, and yield its calls. A whole profile takes longer to open."""
    with (
        accelerated(),
        config_context(policy="always", backend=backend, **settings),
        recording(Calls()) as report,
    ):
        yield report


@contextmanager
def on(backend, only=None):
    """Accelerate the block, and assert that `backend` took every call, or those of the estimator `only`."""
    with eagerly(backend) as report:
        yield report
    calls = [call for call in report.calls if only in (None, call.estimator)]
    assert calls, "no call was intercepted"
    assert {call.backend for call in calls} == {backend}, report


@contextmanager
def declined(because, backend="auto"):
    """Accelerate the block, and assert that its last call ran as stock for a reason that holds `because`."""
    with eagerly(backend) as report:
        yield report
    assert report.calls[-1].backend == "sklearn", report
    assert because in report.calls[-1].reason


def assert_same(ours, stock, tolerance=1e-9, name="result"):
    """Equal types, shapes and dtypes. Floats agree to `tolerance` of stock's largest magnitude."""
    assert type(ours) is type(stock), name
    if isinstance(stock, BaseEstimator):
        assert_same_model(ours, stock, tolerance)
    elif isinstance(stock, list | tuple):
        assert len(ours) == len(stock), name
        for mine, theirs in zip(ours, stock, strict=True):
            assert_same(mine, theirs, tolerance, name)
    elif isinstance(stock, dict):
        assert list(ours) == list(stock), name
        assert_same(list(ours.values()), list(stock.values()), tolerance, name)
    elif issparse(stock):
        assert_same(ours.toarray(), stock.toarray(), tolerance, name)
    elif isinstance(stock, np.ndarray | np.generic | float):
        ours, stock = np.asarray(ours), np.asarray(stock)
        assert (ours.shape, ours.dtype) == (stock.shape, stock.dtype), name
        if stock.dtype.kind in "fc":
            scale = np.abs(stock[np.isfinite(stock)]).max(initial=0)
            np.testing.assert_allclose(ours, stock, rtol=0, atol=tolerance * scale, err_msg=name)
        elif stock.dtype == object:
            assert_same(ours.tolist(), stock.tolist(), tolerance, name)
        else:
            np.testing.assert_array_equal(ours, stock, err_msg=name)
    elif type(stock).__eq__ is not object.__eq__:
        assert ours == stock, name


def assert_as_stock(action, tolerance=1e-9, only=None):
    """The result and the warnings are stock's, and the native kernels took the calls of the name `only`."""
    results = []
    expected = outcome(lambda: results.append(action()))
    assert expected[0] is None
    with on("native", only):
        assert outcome(lambda: results.append(action())) == expected
    assert_same(results[1], results[0], tolerance)


def assert_same_model(ours, stock, tolerance=1e-9, but=()):
    """The same attributes, private ones included, with the same values apart from those in `but`."""
    assert vars(ours).keys() == vars(stock).keys()
    for name, value in vars(stock).items():
        if name not in but:
            assert_same(getattr(ours, name), value, tolerance, name)


def outcome(action):
    """Any exception that `action` raises, and its distinct warnings, with the files that they name."""
    error = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # NumPy's word to scikit-learn's developers, about a line of its boosting that we do not run.
        warnings.filterwarnings("ignore", "numpy.isfortran is deprecated", DeprecationWarning, "sklearn")
        try:
            action()
        except Exception as raised:
            error = type(raised), str(raised)
    return error, {(each.category, str(each.message), each.filename) for each in caught}
