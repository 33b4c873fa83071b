import numpy as np
import pytest

from sklearnex_uxl.backends.native import mixture
from sklearnex_uxl.backends.native.library import kernels
from sklearnex_uxl.operations.mixture import Gaussians
from tests import samples
from tests.comparison import assert_same


@pytest.mark.parametrize("form", ["full", "tied", "diagonal"])
def test_the_passes_over_chunks_merge_into_the_pass_over_all(form, monkeypatch):
    monkeypatch.setattr(mixture, "thread_budget", lambda: 2)
    X, labels = samples.blobs(700, spread=10)
    X = X[np.argsort(labels)] + 1e4  # so that a chunk lacks a component
    factors = {"full": np.tile(np.eye(6), (3, 1, 1)), "tied": np.eye(6), "diagonal": np.ones((3, 6))}[form]
    gaussians = Gaussians(form, np.zeros(3), X[[0, 350, -1]], factors)
    whole, first, second = (mixture.mixture_moments(part, gaussians, 0) for part in (X, X[:300], X[300:]))
    assert first.weights[-1] == 0
    assert_same(list(vars(first.merge(second)).values()), list(vars(whole).values()), 1e-11)


def test_the_kernel_refuses_parameters_of_the_wrong_shape():
    outputs = np.empty(5, np.int64), np.empty(0), np.empty((0, 0))
    with pytest.raises(ValueError, match="factors"):
        kernels().mixture_posterior(
            np.ones((5, 3)), np.ones(2), np.ones((2, 3)), np.ones((2, 2, 3)), np.empty(0), *outputs, 1
        )
