import numpy as np
import pytest
from scipy.special import expit

from onedal_bindings import log_loss
from tests import samples

pytestmark = pytest.mark.onedal

X, LABELS = samples.blobs(classes=2, spread=0.5)
SLOPES = np.linspace(-0.3, 0.3, X.shape[1])


@pytest.mark.parametrize("form", ["float64", "float32", "fortran", "strided", "unaligned", "byte_swapped"])
def test_value_and_gradient(form):
    scores, tolerance = X @ SLOPES + 0.2, 1e-5 if form == "float32" else 1e-12
    value, gradient = log_loss(samples.FORMS[form](X), LABELS, SLOPES, 0.2)
    assert value == pytest.approx(np.mean(np.logaddexp(0, scores) - LABELS * scores), rel=tolerance)
    expected = (expit(scores) - LABELS) @ np.c_[X, np.ones(len(X))] / len(X)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=tolerance)


def test_nan_spreads_to_the_gradient():
    assert np.isnan(log_loss(np.where(X > 3, np.nan, X), LABELS, SLOPES, 0.0).gradient).any()


@pytest.mark.parametrize(
    "arguments",
    [
        (X[:0], LABELS[:0], SLOPES, 0.0),
        (X, LABELS[1:], SLOPES, 0.0),
        (X, LABELS + 1, SLOPES, 0.0),
        (X, LABELS, SLOPES[1:], 0.0),
        (X, LABELS, SLOPES, np.nan),
    ],
)
def test_bad_input_is_refused(arguments):
    with pytest.raises(ValueError, match=r"must|NaN"):
        log_loss(*arguments)
