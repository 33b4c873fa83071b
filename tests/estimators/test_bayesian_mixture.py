import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import BayesianGaussianMixture

from tests import samples
from tests.comparison import assert_as_stock
from tests.points import any_rows
from tests.tables import assert_exactly_stock, seeds

COVARIANCES = ["full", "tied", "diag", "spherical"]


def fitted(X, **options):
    model = BayesianGaussianMixture(**{"n_components": 4, "max_iter": 12, "random_state": 0, **options})
    return model.fit_predict(X), model, model.predict(X), model.predict_proba(X), model.score_samples(X)


@given(
    kind=st.sampled_from(["normal", "resampled", "counts", "grid"]),
    covariance=st.sampled_from(COVARIANCES),
    prior=st.sampled_from(["dirichlet_process", "dirichlet_distribution"]),
    init=st.sampled_from(["kmeans", "random", "k-means++", "random_from_data"]),
    seed=seeds,
)
def test_the_posterior_is_stocks(kind, covariance, prior, init, seed):
    X = any_rows(kind, 200, seed) + 0.0
    options = {"covariance_type": covariance, "weight_concentration_prior_type": prior, "init_params": init}
    if init == "random_from_data" and kind in ("resampled", "grid"):
        X += samples.blobs(*X.shape)[0] / 100  # two equal starts stay equal, and rounding picks the label
    assert_as_stock(
        lambda: fitted(X, n_init=1 + seed % 2, random_state=seed, **options), 1e-7, "BayesianGaussianMixture"
    )


@pytest.mark.parametrize("covariance", COVARIANCES)
def test_single_precision(covariance):
    X = samples.blobs()[0].astype(np.float32)
    assert_as_stock(lambda: fitted(X, covariance_type=covariance, tol=0), 1e-3, "BayesianGaussianMixture")


def test_a_warm_start_priors_and_the_log(capsys):
    X = samples.blobs()[0]

    def action():
        priors = {"mean_prior": X[0], "covariance_prior": np.eye(6), "degrees_of_freedom_prior": 9}
        model = fitted(X, warm_start=True, verbose=1, verbose_interval=3, max_iter=500, **priors)[1]
        return model.fit(X[:200]), capsys.readouterr().out

    assert_as_stock(action, 1e-7, "BayesianGaussianMixture")


@pytest.mark.parametrize(
    "options", [{"degrees_of_freedom_prior": 1}, {"n_components": 999}, {"reg_covar": 0}]
)
def test_bad_input_gets_stocks_error(options):
    assert not assert_exactly_stock(lambda: fitted(samples.blobs()[0] * [1, 1, 1, 1, 1, 0], **options))
