"""KernelRidge, Nystroem and the Gaussian processes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import (
    RBF,
    ConstantKernel,
    DotProduct,
    Matern,
    RationalQuadratic,
    WhiteKernel,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge

from tests import samples
from tests.comparison import assert_as_stock, assert_same, declined
from tests.points import any_rows
from tests.tables import assert_exactly_stock, seeds

kinds = st.sampled_from(["normal", "dummies", "counts", "resampled"])
dtypes = st.sampled_from([np.float64, np.float32])
forms = st.sampled_from([np.asarray, np.asfortranarray, csr_matrix])


@given(
    kind=kinds,
    kernel=st.sampled_from(["rbf", "linear", "poly", "laplacian", "cosine"]),
    dtype=dtypes,
    form=forms,
    outputs=st.sampled_from([None, 2]),
    seed=seeds,
)
def test_kernel_ridge(kind, kernel, dtype, form, outputs, seed):
    X = any_rows(kind, 90, seed).astype(dtype)
    y, weights = samples.targets(X, outputs).astype("fd"[seed % 2]), samples.weights(90) if seed % 3 else None
    alpha = [1.0, 2.0] if outputs and seed % 5 == 0 else 0.5

    def action():
        model = KernelRidge(alpha, kernel=kernel).fit(form(X), y, weights)
        return model, model.predict(form(X[:30]))

    assert_as_stock(action, 2e-3 if np.float32 in (dtype, y.dtype) else 1e-9)


@given(kind=kinds, kernel=st.sampled_from(["rbf", "poly", "laplacian"]), form=forms, seed=seeds)
def test_nystroem(kind, kernel, form, seed):
    X = form(any_rows(kind, 90, seed))

    def action():
        model = Nystroem(kernel, n_components=30, random_state=seed).fit(X)
        return model, model.transform(X)

    assert_as_stock(action, 1e-7)


def test_nystroem_in_single_precision():
    X = any_rows("normal", 90, 0, 20).astype(np.float32)
    assert_as_stock(lambda: Nystroem(n_components=40, random_state=0).fit_transform(X), 1e-4)


KERNELS = [
    1.0 * RBF() + WhiteKernel(),
    ConstantKernel(2, "fixed") * RBF([1, 2, 3]) + WhiteKernel(0.1, "fixed"),
    *(
        2.0 * Matern(scale, nu=nu) + WhiteKernel()
        for nu in (0.5, 1.5, 2.5, np.inf)
        for scale in (1, [1, 2, 3])
    ),
    RBF(1, "fixed") * DotProduct() + RationalQuadratic() ** 2 + 0.5 * WhiteKernel() * RBF(),
    (RBF() + WhiteKernel()) * (Matern() + WhiteKernel(0.3)) + 1.0,
]


def both_optima(cls, kernel, X, y, **options):
    """With an optimiser that only looks at the likelihood and its gradient."""
    seen = []

    def look(objective, theta, bounds):
        seen.append((objective(theta + 0.3), objective(theta, eval_gradient=False)))
        return theta, seen[-1][1]

    model = cls(kernel, optimizer=look, **options).fit(X, y)
    return seen, model.predict(X[::2] + 0.1)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("kind", ["normal", "grid", "duplicates"])
def test_the_likelihoods_and_their_gradients(kernel, kind):
    X = any_rows(kind, 60, 0, 3).astype(np.float32 if kind == "normal" else float)
    # Stock takes the gaps between float32 rows in float32.
    y, tolerance = samples.targets(X, 2), 1e-5 if X.dtype == np.float32 else 1e-7
    assert_as_stock(
        lambda: both_optima(GaussianProcessRegressor, kernel, X, y, alpha=samples.weights(60) / 9), tolerance
    )
    assert_as_stock(lambda: both_optima(GaussianProcessClassifier, kernel, X, np.arange(60) % 3), tolerance)


def test_the_optimum_is_stocks():
    X, labels = samples.blobs(80, 2, spread=1)

    def action():
        model = GaussianProcessRegressor(KERNELS[0], n_restarts_optimizer=1, random_state=0).fit(
            X, np.sin(X[:, 0]) + labels
        )
        other = GaussianProcessClassifier(1.0 * RBF()).fit(X, labels > 0)
        return (
            model.kernel_.theta,
            model.predict(X + 0.1, return_std=True),
            other.kernel_.theta,
            other.predict(X),
        )

    assert_as_stock(action, 1e-4)  # L-BFGS stops once the likelihood has nine digits


def test_what_hangs_on_rounding_is_stocks():
    X = any_rows("normal", 60, 0, 1)
    with declined("alpha"):
        KernelRidge(1e-12, kernel="laplacian").fit(X, X)
    assert assert_exactly_stock(
        lambda: GaussianProcessRegressor(RBF()).fit(X, np.sin(X)).alpha_, lambda *both: assert_same(*both, 0)
    ) == {"sklearn"}
