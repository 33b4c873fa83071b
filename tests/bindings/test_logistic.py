import numpy as np
import pytest
from scipy.special import log_softmax

from onedal_bindings import cross_entropy
from tests import samples

pytestmark = pytest.mark.onedal

X, LABELS = samples.blobs(spread=0.5)
SLOPES, INTERCEPTS = np.linspace(-0.3, 0.3, 18).reshape(3, 6), np.array([0.2, 0, -1])


@pytest.mark.parametrize("form", ["float64", "float32", "fortran", "strided", "unaligned", "byte_swapped"])
def test_value_and_gradient(form):
    logs, tolerance = log_softmax(X @ SLOPES.T + INTERCEPTS, axis=1), 1e-5 if form == "float32" else 1e-12
    value, gradient = cross_entropy(samples.FORMS[form](X), LABELS, SLOPES, INTERCEPTS)
    assert value == pytest.approx(-logs[np.arange(len(X)), LABELS].mean(), rel=tolerance)
    expected = (np.exp(logs) - np.eye(3)[LABELS]).T @ np.c_[X, np.ones(len(X))] / len(X)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize(("dtype", "loss"), [(np.float32, 70), (np.float64, 640)])
def test_a_loss_that_the_backend_trusts_is_not_cut_off(dtype, loss):
    found = cross_entropy(np.ones((1, 1), dtype), np.zeros(1), np.array([[0.0], [loss]]), np.zeros(2))
    assert found.value == pytest.approx(loss, rel=1e-6)


@pytest.mark.parametrize("labels", [LABELS[1:], LABELS + 1, LABELS - 1, LABELS / 2])
def test_bad_labels_are_refused(labels):
    with pytest.raises(ValueError, match="labels must"):
        cross_entropy(X, labels, SLOPES, INTERCEPTS)
