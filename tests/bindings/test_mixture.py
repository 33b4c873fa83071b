import numpy as np
import pytest
from scipy.stats import multivariate_normal

import onedal_bindings as dal
from tests import samples

pytestmark = pytest.mark.onedal


def arguments(rows=1500):
    X = samples.blobs(rows, 3, spread=1)[0]
    return {
        "X": X,
        "weights": np.array([0.3, 0.7]),
        "means": X[[0, -1]],
        "covariances": np.stack([np.eye(3), 2 * np.eye(3)]),
    }


@pytest.mark.parametrize("form", ["float64", "fortran", "read_only"])
def test_a_step_is_the_textbooks_and_changes_no_argument(form):
    given = arguments()
    X, weights, means, covariances = arguments().values()
    step = dal.mixture_step(**{**given, "X": samples.FORMS[form](X)})
    densities = weights[:, None] * [
        multivariate_normal(*each).pdf(X) for each in zip(means, covariances, strict=True)
    ]
    shares = densities / densities.sum(axis=0)
    np.testing.assert_allclose(step.log_likelihood, np.log(densities.sum(axis=0)).sum())
    np.testing.assert_allclose(step.weights, shares.mean(axis=1))
    np.testing.assert_allclose(step.means, [np.average(X, 0, each) for each in shares])
    np.testing.assert_allclose(step.covariances, [np.cov(X.T, aweights=each, bias=True) for each in shares])
    np.testing.assert_equal(given, arguments())


@pytest.mark.parametrize("name", ["X", "weights", "means", "covariances"])
@pytest.mark.parametrize(
    "spoil", [lambda part: part * np.nan, lambda part: part[..., :-1], lambda part: part[:0]]
)
def test_bad_arguments_raise(name, spoil):
    with pytest.raises(ValueError):
        dal.mixture_step(**{**arguments(), name: spoil(arguments()[name])})


def test_a_singular_covariance_raises():
    with pytest.raises(ValueError, match="positive definite"):
        dal.mixture_step(**{**arguments(), "covariances": np.zeros((2, 3, 3))})


def test_an_empty_component_gets_a_vanishing_weight():
    step = dal.mixture_step(**{**arguments(), "means": np.array([[0.0, 0, 0], [1e6, 0, 0]])})
    assert 0 <= step.weights[1] < 1e-100


def test_more_components_than_rows_do_not_crash():
    step = dal.mixture_step(**arguments(rows=1))
    np.testing.assert_allclose(step.weights.sum(), 1)
